"""Folders, reruns, and outputs that must not be written."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from spacy_cn_lattice.bulk.ledger import LEDGER


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode() if isinstance(text, str) else text)


def texts_in(folder):
    return {
        path.relative_to(folder).as_posix(): [
            json.loads(line)["text"] for line in path.read_bytes().splitlines()
        ]
        for path in Path(folder).rglob("*")
        if path.is_file() and path.name != LEDGER
    }


def test_folder_is_mirrored(tag, ruler):
    write({"in/a.TXT": "一", "in/b/c.json": '{"text": "二"}', "in/p.1": "三", "in/p.2": ""})
    write({"in/.DS_Store": b"\xff", "in/.git/x": "x", "elsewhere/d.txt": "四"})
    Path("in/link").symlink_to("../elsewhere")
    Path("in/b/circle").symlink_to("..")
    assert tag(ruler, "in", "-o", "out").status == 0
    assert texts_in("out") == {
        "a.jsonl": ["一"],
        "b/c.jsonl": ["二"],
        "link/d.jsonl": ["四"],
        "p.1.jsonl": ["三"],
        "p.2.jsonl": [],
    }
    assert [record["text"] for record in tag(ruler, "in").records] == ["一", "二", "四", "三"]


@pytest.mark.parametrize("out", ["out", "in/tagged"])
def test_rerun_skips_finished_files(tag, ruler, out):
    write({"in/a.txt": "一", "in/b.txt": "二", "in/c.txt": "三"})
    tag(ruler, "in", "-o", out)
    write({f"{out}/a.jsonl": '{"text": "kept"}', "in/c.txt": "改"})
    os.utime("in/c.txt", (0, 0))  # As when an older version is put back.
    Path(out, "b.jsonl").unlink()
    assert "Skipped 1 finished file" in tag(ruler, "in", "-o", out).err
    assert texts_in(out) == {"a.jsonl": ["kept"], "b.jsonl": ["二"], "c.jsonl": ["改"]}
    assert "Skipped 3" in tag(ruler, "in", "-o", out).err
    tag(ruler, "in", "-o", out, "--force")
    assert texts_in(out)["a.jsonl"] == ["一"]


def test_another_model_or_option_gives_new_output(tag, ruler):
    def count_ents(*options):
        tag("model", "in", "-o", "out", *options)
        return [len(json.loads(line)["ents"]) for line in Path("out/a.jsonl").open("rb")]

    write({"in/a.txt": "南京市\n长江大桥"})
    shutil.copytree(ruler, "model")
    assert [count_ents(), count_ents("--whole"), count_ents()] == [[1, 1], [2], [1, 1]]
    write({"model/entity_ruler/patterns.jsonl": '{"label": "LOC", "pattern": "南京"}'})
    assert count_ents() == [1, 0]


def test_masking_trusts_no_earlier_output(tag, ruler):
    write({"in/a.txt": "在南京市"})
    for _ in range(2):
        tag(ruler, "in", "-o", "out", "--to", "masked")
        assert Path("out/a.txt").read_text("utf-8") == "在[LOC1]"
        write({"out/a.txt": "在南京市"})


def test_other_words_give_new_output(tag):
    write({"in/a.txt": "他住在杭州市。"})
    for kb_id in ("Q1", "Q2"):
        write({"names.csv": f"name,label,id\n杭州市,LOC,{kb_id}"})
        tag("general", "in", "-o", "out", "--words", "names.csv")
        assert json.loads(Path("out/a.jsonl").read_bytes())["ents"][0]["kb_id"] == kb_id
    assert "Skipped 1" in tag("general", "in", "-o", "out", "--words", "names.csv").err


@pytest.mark.parametrize(("args", "written"), [([], ["a", "d"]), (["--strict"], ["a"])])
def test_bad_file_does_not_cost_the_others(tag, ruler, args, written):
    write({"in/a.txt": "一", "in/b.txt": "南京市\n".encode("gbk") * 50_000, "in/d.txt": "二"})
    Path("in/c.txt").symlink_to("gone")
    outcome = tag(ruler, "in", "-o", "out", *args)
    assert outcome.status == 1
    assert "b.txt, line 1" in outcome.err
    assert f"{4 - len(written)} of 4 inputs not tagged" in outcome.err
    assert sorted(path.stem for path in Path("out").glob("*.jsonl")) == written


@pytest.mark.parametrize("out", ["old", "new/"])
def test_file_into_a_folder(tag, ruler, out):
    write({"in/a.txt": "一"})
    Path("old").mkdir()
    tag(ruler, "in/a.txt", "-o", out)
    assert texts_in(out) == {"a.jsonl": ["一"]}


def test_output_goes_through_a_link_or_to_a_device(tag, ruler):
    write({"a.txt": "一", "real/out.jsonl": "old"})
    Path("link").symlink_to("real/out.jsonl")
    tag(ruler, "a.txt", "-o", "link")
    assert texts_in("real") == {"out.jsonl": ["一"]}

    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        tag(ruler, "a.txt", "-o", "pipe")
        assert json.loads(pipe.read())["text"] == "一"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("in/a.txt -o in/../in/a.txt", "also an input"),
        ("in/a.txt -o link", "also an input"),
        ("in/a.jsonl -o in", "also an input"),
        ("in/a.txt --words words.txt -o words.txt", "also an input or another output, words.txt"),
        ("in -o in", "both input and output"),
        ("in -o out", "in/a.jsonl and in/a.txt would both be written to out/a.jsonl"),
        ("in -o all.jsonl", "--output takes a folder"),
        ("in/a.txt -o a.jsonl.gz", "cannot be written"),
        ("- -o in", "Give the name of a file"),
        ("missing.txt", "missing.txt does not exist"),
        ("empty", "holds no files"),
    ],
)
def test_refused_plan_changes_nothing(tag, ruler, args, message):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    write({"in/a.txt": "一", "in/a.jsonl": '{"text": "二"}', "words.txt": "词语", "empty/.x": ""})
    Path("link").symlink_to("in/a.txt")
    before = contents()
    outcome = tag(ruler, *args.split())
    assert outcome.status == 1
    assert message in outcome.err
    assert contents() == before


@pytest.mark.parametrize(
    ("stream", "mode", "args"), [("stdin", "r", ["-", "-o", "a.txt"]), ("stdout", "a", ["a.txt"])]
)
def test_redirection_cannot_overwrite_the_input(tag, ruler, monkeypatch, stream, mode, args):
    write({"a.txt": "一"})
    with Path("a.txt").open(mode) as file, monkeypatch.context() as patch:
        patch.setattr(sys, stream, file)
        assert "also an input" in tag(ruler, *args).err
    assert Path("a.txt").read_bytes() == "一".encode()


@pytest.mark.parametrize("model", ["no_such_model", ".", "broken"])
def test_wrong_model(tag, model):
    write({"a.txt": "一", "broken/config.cfg": "[nlp", "broken/meta.json": "{"})
    outcome = tag(model, "a.txt", "-o", "out.jsonl")
    assert outcome.status == 1
    assert repr(model) in outcome.err
    assert not Path("out.jsonl").exists()
