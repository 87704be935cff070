"""The gold annotation of an Example, as offsets into the text that the model reads."""

import warnings
from collections.abc import Iterable, Iterator

from spacy.training import Example, validate_examples

from ..errors import GoldWarning, InputError
from ..examples import get_mentions, get_text, get_unknown
from ..types import Mention, Record


def read_golds(examples: Iterable[Example]) -> Iterator[Record]:
    """Read examples to learn from, with a warning if their annotation is not where we look."""
    for example in examples:
        validate_examples([example], "cn_lattice_ner")
        reference = example.reference
        if reference.spans and not reference.has_annotation("ENT_IOB"):
            warnings.warn(
                "Some examples have span groups but no doc.ents, which is where the gold is read "
                "from. Set their entities, or pass their DocBin through `cn-lattice convert`.",
                GoldWarning,
                stacklevel=2,
            )
        yield read_gold(example)


def read_gold(example: Example) -> Record:
    reference = example.reference
    gold = Record(get_text(reference), get_mentions(reference.ents), get_unknown(reference))
    text = get_text(example.predicted)
    return gold if text == gold.text else _move(gold, text)


def _move(gold: Record, text: str) -> Record:
    """spaCy lets an Example's two texts differ in whitespace, so count the other characters."""
    places = [i for i, char in enumerate(text) if not char.isspace()]
    n_before = [0]
    for char in gold.text:
        n_before.append(n_before[-1] + (not char.isspace()))
    if n_before[-1] != len(places):
        raise InputError(
            f"An example's predicted text, {text[:30]!r}, is not its reference text, "
            f"{gold.text[:30]!r}. Build examples with spacy_cn_lattice.make_example."
        )

    def move(start: int, end: int) -> list[tuple[int, int]]:
        first, last = n_before[start], n_before[end] - 1
        return [(places[first], places[last] + 1)] if first <= last else []

    return Record(
        text,
        [Mention(*moved, m.label) for m in gold.mentions for moved in move(m.start, m.end)],
        [moved for bounds in gold.unknown for moved in move(*bounds)],
    )
