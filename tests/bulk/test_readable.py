"""What `tag` writes for a person to read."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from spacy_cn_lattice.bulk.readable import show_mentions
from spacy_cn_lattice.types import ScoredMention


def test_text_is_a_line_for_each_line_and_obeys_no_control_code(tag, ruler):
    Path("in.jsonl").write_text('{"text": "去南京市\\u001b[2J\\n吧"}\n{"text": ""}\n', "utf-8")
    assert tag(ruler, "in.jsonl", "--to", "text").out.decode() == "去[南京市 LOC]\\x1b[2J\\n吧\n\n"


@pytest.mark.parametrize(
    ("spans", "expected"),
    [
        ([(0, 2), (0, 4), (2, 4)], "[[甲乙 X][丙丁 X] X]戊"),
        ([(1, 3), (1, 3), (2, 3)], "甲[[乙[丙 X] X] X]丁戊"),
        ([(0, 3), (2, 5)], "[甲乙丙 X][丙丁戊 X]"),
    ],
)
def test_brackets_nest_and_spans_that_cross_are_each_shown_whole(spans, expected):
    mentions = [ScoredMention(*span, "X", 1.0) for span in spans]
    assert show_mentions("甲乙丙丁戊", mentions, colour=False) == expected + "\n"


def test_a_folders_outputs_stay_json(tag, ruler):
    Path("in").mkdir()
    Path("in/a.txt").write_text("南京市\n", "utf-8")
    outcome = tag(ruler, "in", "-o", "out", "--to", "text")
    assert outcome.status and "JSON lines" in outcome.err
    assert not Path("out").exists()


def test_general_is_a_model_name(tag):
    Path("in.txt").write_text("林知远去年在北京大学工作。\n", "utf-8")
    (record,) = tag("general", "in.txt").records
    assert [ent["label"] for ent in record["ents"]] == ["PER", "DATE", "ORG"]


@pytest.mark.slow
def test_a_terminal_gets_colour_unless_it_asks_for_none_or_for_json(ruler):
    pty = pytest.importorskip("pty")

    def show(*options, no_color=""):
        screen, terminal = pty.openpty()
        command = [sys.executable, "-m", "spacy_cn_lattice", "tag", ruler, "-q", *options]
        env = os.environ | {"TERM": "xterm", "NO_COLOR": no_color}
        subprocess.run(command, input="南京市\n".encode(), stdout=terminal, env=env, check=True)
        shown = os.read(screen, 1000).decode().strip()
        os.close(screen)
        os.close(terminal)
        return shown

    assert show() == "\x1b[32m\x1b[1m[南京市 LOC]\x1b[0m"
    assert show(no_color="1") == "[南京市 LOC]"
    assert json.loads(show("--to", "jsonl"))["ents"][0]["label"] == "LOC"
