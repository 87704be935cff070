"""What every command promises: inputs survive, text stays text, and Windows can run the steps."""

import os
import sys
from pathlib import Path

import pytest
import spacy
import srsly
from typer.testing import CliRunner
from weasel.util import commands, load_project_config

from spacy_cn_lattice.cli import app, main
from spacy_cn_lattice.errors import InputError


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contents = {"raw/a.jsonl": '{"text": "北京"}', "names.tsv": "北京\tLOC", "b.txt": "北京"}
    contents |= {f"c/{split}.bmes": "沪 S-LOC" for split in ("train", "dev", "test")}
    for name, text in {**contents, "b.ann": "T1\tLOC 0 2\t北京"}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text + "\n", "utf-8")
    os.link("b.txt", "link.html")
    spacy.blank("zh").to_disk("M")


def run(*args):
    return CliRunner().invoke(app, args, catch_exceptions=False).output


@pytest.mark.parametrize(
    "command",
    [
        "annotate raw raw/a.jsonl --words names.tsv",
        "expand raw --seeds 北京 -o raw/a.jsonl",
        "stats c --html c/train.bmes",
        "stats b.ann --html link.html",
        "evaluate M c/test.bmes --json c/train.bmes",
        "evaluate M c/test.bmes --html c/dev.bmes",
        "evaluate M c/test.bmes --json M/meta.json",
        "convert b.ann b.txt --to bmes",
        "tag M b.txt -o M/config.cfg",
    ],
)
def test_no_output_replaces_an_input(command):
    with pytest.raises(InputError, match="an input"):
        run(*command.split())


@pytest.mark.parametrize(
    "command", ["convert {} out.spacy", "stats {}", "evaluate M {}", "convert {}x y"]
)
def test_control_characters_never_reach_the_terminal(command, monkeypatch, capsys):
    name, odd = "\x1b[2J\x9b.jsonl", "\x1b]0;\x07\x9b"
    srsly.write_jsonl(name, [{"text": f"{odd}北京 ", "label": [[0, 9, f"A{odd}"], [1, 3, "B"]]}])
    monkeypatch.setattr(sys, "argv", ["cn-lattice", *command.format(name).split()])
    with pytest.raises(SystemExit) as stop:
        main()
    shown = "".join([*capsys.readouterr(), str(stop.value.code)])
    assert "\\x1b" in shown
    assert not set(shown) & set("\x1b\x07\x9b")


def test_the_steps_run_with_the_quotes_that_windows_leaves_on(monkeypatch):
    run("init", ".")
    Path("assets/my data").mkdir()
    rows = "".join(f'{{"句": "第{i}个北京", "x": [[3, 4, "LOC"]]}}\r\n' for i in range(9))
    Path("assets/my data/CMeEE_train.json").write_text(rows, "gbk")
    given = {"corpus": "my data", "package": "mine", "encoding": "gb18030", "ends": "inclusive"}
    overrides = {f"vars.{name}": value for name, value in given.items()}
    monkeypatch.setattr(commands, "is_windows", True)
    printed = ""
    for step in load_project_config(Path(), overrides=overrides)["commands"][:2]:
        arguments = commands.split_command(step["script"][0])
        assert "'my data'" in arguments
        printed += run(*arguments[3:])
    assert "train: 9 texts, 9 entities" in printed
    assert "Ends are inclusive (as given)" in printed


def test_a_projects_user_gets_a_projects_advice():
    run("init", ".")
    for name in ("007", "bare"):
        Path("assets", name).mkdir()
        Path("assets", name, "train.txt").write_text("甲 O\n\n乙 O\n\n丙 O\n", "utf-8")
    with pytest.raises(InputError, match=r"reads --vars\.corpus 007 as a number"):
        run("project", "convert", "--corpus", "7")
    assert "none of the corpus's 3 texts" in run("project", "convert", "--corpus", "bare")
    with pytest.raises(InputError, match="no entities, so there is nothing to learn"):
        run("project", "train", "--corpus", "bare", "--run", "a", "--config", "hmm")
