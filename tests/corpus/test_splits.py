"""A text stays in its split as the corpus grows, and a held-out one stays unseen."""

from pathlib import Path

import pytest

from spacy_cn_lattice.cli.project.corpora import convert_corpus
from spacy_cn_lattice.cli.project.layout import Run
from spacy_cn_lattice.cli.project.teachers import read_unseen
from spacy_cn_lattice.corpus import write_corpus
from spacy_cn_lattice.corpus.splits import SPLITS, split_off
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.types import Mention, Record

RECORDS = [Record(f"南京的第{i}天", [Mention(0, 2, "LOC")], []) for i in range(400)]


def place(splits):
    return {record.text: split for split, records in splits.items() for record in records}


@pytest.mark.parametrize("missing", [["dev"], ["test"], ["dev", "test"]])
def test_no_text_that_was_trained_on_is_held_out_later(missing):
    before = {}
    for size in (*range(3, 60), 100, 400):
        splits = split_off(RECORDS[:size], missing)
        after = place(splits)
        assert all(splits.values())
        assert all(after[text] == "train" for text in before if before[text] == "train")
        assert size < 100 or before.items() <= after.items()
        before = after
    assert all(20 < len(splits[split]) < 50 for split in missing)


def test_a_project_remembers_what_it_trained_on_when_it_was_too_small(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    places = []
    for size in (40, 100, 200):
        write_corpus(RECORDS[:size], "assets/mine/train.jsonl")
        convert_corpus("mine", "assets/mine", "corpus/mine")
        places.append(place({split: Run("mine", "").read_split(split) for split in SPLITS}))
    assert places[0].items() < places[1].items() < places[2].items()
    assert [set(each.values()) for each in places[:2]] == [{"train"}, set(SPLITS)]


@pytest.mark.parametrize("is_converted", [False, True])
def test_pretraining_reads_no_dev_or_test_sentence(tmp_path, monkeypatch, is_converted):
    monkeypatch.chdir(tmp_path)
    records = [record._replace(text=f"{record.text}。") for record in RECORDS[:100]]
    write_corpus(records, "assets/mine/train.jsonl")
    if is_converted:
        convert_corpus("mine", "assets/mine", "corpus/mine")
        Path("assets/mine/train.jsonl").write_text("needs other options")
    Path("raw.txt").write_text("".join(f"{r.text}天晴。\n" for r in records), "utf-8")
    train = {record.text for record in split_off(records, ["dev", "test"])["train"]}
    assert list(read_unseen("raw.txt")) == [r.text * (r.text in train) + "天晴。" for r in records]
    Path("raw.txt").write_text(next(r.text for r in records if r.text not in train), "utf-8")
    with pytest.raises(InputError, match="Give other text"):
        list(read_unseen("raw.txt"))


def test_pretraining_refuses_a_corpus_whose_test_set_it_cannot_tell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("assets/mine").mkdir(parents=True)
    Path("assets/mine/train.txt").write_text("北 S-LOC\n", "gb18030")
    with pytest.raises(InputError, match="convert step first"):
        list(read_unseen("assets/mine/train.txt"))
