"""The model-labelled sentences in pretraining/labels."""

import re
import runpy
from itertools import pairwise
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def texts(repo):
    return SimpleNamespace(**runpy.run_path(str(repo / "pretraining" / "texts.py")))


@pytest.mark.parametrize(("name", "size"), [("train", 4000), ("fine", 8000), ("thirty", 15600)])
def test_rows_hold_offsets_that_fit_and_no_text(texts, name, size):
    rows = texts.read_rows(name)
    assert len({(row["source"], row["line"], row["start"]) for row in rows}) == size
    assert (texts.LABELLED / f"{name}.jsonl").read_bytes().isascii()
    labels = {label for row in rows for *_, label in row["entities"]}
    assert len(labels) == {"train": 12, "fine": 24, "thirty": 30}[name]
    assert labels >= set(texts.LABELS)
    for row in rows:
        ranges = sorted(bounds[:2] for bounds in row["entities"] + row["unknown"])
        offsets = [
            0,
            *(offset for bounds in ranges for offset in bounds),
            row["end"] - row["start"],
        ]
        assert all(a <= b for a, b in pairwise(offsets))
        assert all(start < end for start, end in ranges)


@pytest.mark.parametrize(("kind", "n_labels"), [("thirty", 30), ("personal", 8)])
def test_written_sentences_are_wholly_parsed(texts, kind, n_labels):
    records = texts.read_written(kind)
    assert len({m.label for record in records for m in record.mentions}) == n_labels
    assert [r.text for r in records if re.search(r"\{[A-Z_]+ ", r.text)] == []


def test_the_measuring_texts_are_in_nothing_that_is_trained_on(texts, repo):
    learnt = {record.text for kind in ("thirty", "personal") for record in texts.read_written(kind)}
    paths = (repo / "benchmarks" / "sets").glob("*.txt")
    lines = [line for path in paths for line in path.read_text("utf-8").splitlines()]
    assert len(lines) > 1000
    assert not learnt & {texts.parse_marks(line.split("\t", 1)[-1]).text for line in lines}
