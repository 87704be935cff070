"""The gold annotation of an Example, as offsets into the text that the model reads."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from spacy.attrs import ORTH, SPACY
from spacy.tokens import Doc
from spacy.training import Example, validate_examples

from ..corpus.examples import get_mentions, get_text, get_unknown
from ..errors import GoldWarning, InputError
from ..types import SPANS_KEY, Mention, Record, split_outermost

_MANY_INNER = 0.05


def read_golds(examples: Iterable[Example], *, nested: bool = False) -> Iterator[Record]:
    """Read examples to learn from, with a warning if their annotation is not where we look."""
    for example in examples:
        validate_examples([example], "cn_lattice_ner")
        reference = example.reference
        has_gold = SPANS_KEY in reference.spans or reference.has_annotation("ENT_IOB")
        if reference.spans and not has_gold:
            warnings.warn(
                f'Some examples have span groups, but neither doc.ents nor doc.spans["{SPANS_KEY}"]'
                ", which is where the gold is read from. Set one of those.",
                GoldWarning,
                stacklevel=2,
            )
        yield read_gold(example, nested=nested)


def read_gold(example: Example, *, nested: bool = False) -> Record:
    """Unless `nested`, leave out the spans that `doc.ents` cannot hold."""
    reference = example.reference
    gold = Record(get_text(reference), get_mentions(reference.ents), get_unknown(reference))
    if SPANS_KEY in reference.spans:
        spans = [m for m in get_mentions(reference.spans[SPANS_KEY]) if m.label and m.start < m.end]
        if not reference.has_annotation("ENT_IOB"):
            gold = Record(gold.text, split_outermost(spans)[0], [])
        if nested:
            gold = gold._replace(overlapping=tuple(sorted(set(spans).difference(gold.mentions))))
    if _list_tokens(example.predicted) == _list_tokens(reference):
        return gold
    text = get_text(example.predicted)
    return gold if text == gold.text else _move(gold, text)


def _list_tokens(doc: Doc) -> bytes:
    return doc.to_array([ORTH, SPACY]).tobytes()


def flatten(golds: Sequence[Record], *, has_base: bool = False) -> list[Record]:
    """Keep the outermost spans, and say so if that loses many."""
    n_inner = sum(len(gold.overlapping) for gold in golds)
    if n_inner >= max(_MANY_INNER * (n_inner + sum(len(gold.mentions) for gold in golds)), 1):
        warnings.warn(
            f"{n_inner:,} of the training set's entities lie inside another, and this model learns "
            'only the outermost. To find them all, train with `config="nested"`'
            f"{', and no `base` or a nested one' * has_base}.",
            stacklevel=2,
        )
    return [gold._replace(overlapping=()) for gold in golds]


def _move(gold: Record, text: str) -> Record:
    """spaCy lets an Example's two texts differ in whitespace, so count the other characters."""
    places = [i for i, char in enumerate(text) if not char.isspace()]
    n_before = list(accumulate((not char.isspace() for char in gold.text), initial=0))
    if n_before[-1] != len(places):
        raise InputError(
            f"An example's predicted text, {text[:30]!r}, is not its reference text, "
            f"{gold.text[:30]!r}. Build examples with spacy_cn_lattice.make_example."
        )

    def move(start: int, end: int) -> list[tuple[int, int]]:
        first, last = n_before[start], n_before[end] - 1
        return [(places[first], places[last] + 1)] if first <= last else []

    def move_all(mentions: Iterable[Mention]) -> list[Mention]:
        return [Mention(*moved, m.label) for m in mentions for moved in move(m.start, m.end)]

    unknown = [moved for bounds in gold.unknown for moved in move(*bounds)]
    return Record(text, move_all(gold.mentions), unknown, tuple(move_all(gold.overlapping)))
