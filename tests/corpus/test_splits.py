"""A text stays in its split as the corpus grows."""

import pytest

from spacy_cn_lattice.cli.project.corpora import convert_corpus
from spacy_cn_lattice.cli.project.layout import Run
from spacy_cn_lattice.corpus import write_corpus
from spacy_cn_lattice.corpus.splits import SPLITS, split_off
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
