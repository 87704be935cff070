"""Real sentences for measuring the thirty kinds of pretraining/labels/GUIDELINE.md.

They are model-labelled, and come from corpora that no shipped model learns from. About half were
drawn at random, and the rest by keywords for the rarer kinds. `sets/` holds only their offsets.
"""

import json
from functools import cache

from common import ROOT, get_data, load_script

import spacy_cn_lattice as cn
from spacy_cn_lattice.corpus.public import RECIPES
from spacy_cn_lattice.corpus.report import Report
from spacy_cn_lattice.types import Mention, Record


@cache
def read_texts(corpus: str) -> dict[str, str]:
    """Return the texts of all of a corpus's splits by their hash."""
    hash_line = load_script("pretraining/texts.py").hash_line
    # Not `read_splits`, which may be limited to a few texts, and needs all three splits.
    if recipe := RECIPES.get(corpus):
        files = [get_data() / "corpora" / corpus / name for name in recipe.files]
        splits = [list(split) for split in recipe.read(files, Report()).values()]
    else:
        files = sorted((get_data() / "domains" / corpus).glob("*.jsonl"))
        splits = [list(cn.read_corpus(path)) for path in files]
    return {hash_line(record.text): record.text for split in splits for record in split}


def read_sentences(split: str) -> list[Record]:
    """Join the offsets of "dev" or "test" to their text."""
    lines = (ROOT / f"benchmarks/sets/sentences_{split}.jsonl").read_text("utf-8").splitlines()
    return [
        Record(
            read_texts(row["source"])[row["line"]][row["start"] : row["end"]],
            [Mention(*entity) for entity in row["entities"]],
            [tuple(bounds) for bounds in row["unknown"]],
        )
        for row in map(json.loads, lines)
    ]
