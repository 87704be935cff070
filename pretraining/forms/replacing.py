"""Real sentences with some mentions replaced by others of their kind, as swaps.txt says."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from random import Random

from spacy_cn_lattice.types import Mention, Record

from .editing import Edit, apply_edits
from .filling import Grammar

SWAPS = Path(__file__).parent / "swaps.txt"
# The chance that a mention is replaced, if the sentence was not drawn for its label.
_SHARE_REPLACED = 0.5


@cache
def _read_swaps() -> dict[str, list[tuple[re.Pattern[str], str]]]:
    swaps = defaultdict(list)
    for line in SWAPS.read_text("utf-8").splitlines():
        if not line.startswith("# "):
            label, pattern, frame = line.split("\t")
            swaps[label].append((re.compile(pattern), frame))
    return dict(swaps)


def _swap(text: str, mention: Mention, grammar: Grammar, rng: Random) -> Iterator[Edit]:
    for pattern, frame in _read_swaps().get(mention.label, []):
        if match := pattern.search(text[mention.start : mention.end]):
            start, end = (mention.start + offset for offset in match.span())
            yield Edit(start, end, grammar.fill(frame, rng).text)
            return


def vary_contexts(contexts: Sequence[Record], grammar: Grammar, rng: Random) -> Iterator[Record]:
    """Draw a label by the square root of its frequency, and vary a sentence that has it."""
    by_label = defaultdict(list)
    for record in contexts:
        for label in dict.fromkeys(mention.label for mention in record.mentions):
            by_label[label].append(record)
    labels = list(by_label)
    weights = [math.sqrt(len(records)) for records in by_label.values()]
    while labels:
        (label,) = rng.choices(labels, weights)
        record = rng.choice(by_label[label])
        chosen = [m for m in record.mentions if m.label == label or rng.random() < _SHARE_REPLACED]
        edits = [edit for m in chosen for edit in _swap(record.text, m, grammar, rng)]
        yield apply_edits(record, edits)
