"""The model-labelled sentences in pretraining/labels."""

import runpy
from itertools import pairwise
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def texts(repo):
    return SimpleNamespace(**runpy.run_path(str(repo / "pretraining" / "texts.py")))


@pytest.mark.parametrize(("name", "size"), [("train", 4000), ("fine", 8000), ("held_out", 500)])
def test_rows_hold_offsets_that_fit_and_no_text(texts, name, size):
    rows = texts.read_rows(name)
    assert len({(row["source"], row["line"], row["start"]) for row in rows}) == size
    assert (texts.LABELLED / f"{name}.jsonl").read_bytes().isascii()
    assert {label for row in rows for *_, label in row["entities"]} == set(
        texts.FINE if name == "fine" else texts.LABELS
    )
    for row in rows:
        ranges = sorted(bounds[:2] for bounds in row["entities"] + row["unknown"])
        offsets = [
            0,
            *(offset for bounds in ranges for offset in bounds),
            row["end"] - row["start"],
        ]
        assert all(a <= b for a, b in pairwise(offsets))
        assert all(start < end for start, end in ranges)


@pytest.mark.slow
def test_the_held_out_sentences_are_in_nothing_that_is_trained_on(texts, public_data):
    if not (public_data / "raw").is_dir():
        pytest.skip("the public data has no raw text")
    train, held_out = (list(texts.read_labelled(public_data, n)) for n in ("train", "held_out"))
    train += texts.read_labelled(public_data, "fine")
    percents = [r.text[a:b] for r in held_out for a, b, label in r.mentions if label == "PERCENT"]
    assert percents
    assert all(set(percent) & set("%％百成") for percent in percents)
    seen = "\n".join([*(r.text for r in train), *(p for _, p in texts.mix_sources(public_data))])
    assert [record.text for record in held_out if record.text in seen] == []
