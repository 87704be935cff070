"""A batcher that lets one schedule suit every size of corpus."""

import random
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry

from ..textio.batches import batch_by_size
from ..types import SPANS_KEY

_REFERENCE_SIZE = 100_000
# The Docs of so many tokens take about 300 MB.
HELD_TOKENS = 500_000


@dataclass(frozen=True)
class Epoch:
    """Examples that are made as they are needed, and how many tokens they will have."""

    examples: Iterable[Example]
    n_tokens: int

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)


@registry.batchers("spacy-cn-lattice.ScaledBatcher.v1")
def configure_batcher(
    *, size: int = 900, exponent: float = 0.85, min_size: int = 0
) -> Callable[[Iterable[Example]], Iterator[list[Example]]]:
    """Batch by tokens: `size` of them for a corpus of 100,000, growing as its size ** `exponent`.

    With a fixed number of steps, a larger corpus then gets more training but fewer epochs. A
    streamed corpus has no known size, and gets `size`. A small one gets at least `min_size`.
    """
    return partial(_batch, size=size, exponent=exponent, min_size=min_size)


def _batch(
    examples: Iterable[Example], *, size: int, exponent: float, min_size: int
) -> Iterator[list[Example]]:
    target = float(size)
    limit = max(size // 3, 1)
    pieces: Iterable[Example] = (piece for example in examples for piece in _cut(example, limit))
    if isinstance(examples, Sequence | Epoch):
        total = examples.n_tokens if isinstance(examples, Epoch) else sum(map(len, examples))
        target = max(target * (total / _REFERENCE_SIZE) ** exponent, min_size)
        # Equal batches leave no small one at the end of an epoch.
        target = total / max(1, round(total / max(target, 1)))
        pieces = _shuffle(pieces)
    batch: list[Example] = []
    n_tokens = 0.0
    for example in pieces:
        batch.append(example)
        n_tokens += len(example)
        if n_tokens >= target:
            yield batch
            batch, n_tokens = [], (n_tokens - target) % max(target, 1)
    if batch:
        yield batch


def _shuffle(pieces: Iterable[Example]) -> Iterator[Example]:
    """The examples come shuffled, but the pieces of a long one are still together."""
    for block in batch_by_size(pieces, len, HELD_TOKENS):
        random.shuffle(block)
        yield from block
        block.clear()


def _cut(example: Example, limit: int) -> Iterator[Example]:
    """Cut a long example outside its entities, so that a step's cost is that of a batch."""
    reference: Any = example.reference  # spaCy's stubs lack the linear-time form of `as_doc`
    if len(reference) <= 2 * limit:
        yield example
        return
    columns = reference._get_array_attrs()
    array = reference.to_array(columns)
    spans = sorted((s.start, s.end, s.label) for s in reference.spans.get(SPANS_KEY, ()))
    # Otherwise an empty group would say that a piece has no entities, even if all of it is unknown.
    has_only_group = SPANS_KEY in reference.spans and not reference.has_annotation("ENT_IOB")
    inside = {i for first, last, _ in spans for i in range(first + 1, last)}
    # A wrap is told by the width of whole lines, so a cut moves on to a line's end that is near.
    blanks = (reference[i] for i in reference.to_array("IS_SPACE").nonzero()[0].tolist())
    line_ends = [t.i + 1 for t in blanks if "\n" in t.text and t.ent_iob_ != "I"]
    start = 0
    while start < len(reference):
        end = min(start + limit, len(reference))
        near = line_ends[bisect_left(line_ends, end) : bisect_left(line_ends, end + limit)]
        end = next((i for i in near if i not in inside), end)
        while end < len(reference) and (end in inside or reference[end].ent_iob_ == "I"):
            end += 1
        piece = reference[start:end].as_doc(array_head=columns, array=array)
        own = spans[bisect_left(spans, (start,)) : bisect_left(spans, (end,))]
        if own or has_only_group:
            piece.spans[SPANS_KEY] = [Span(piece, i - start, j - start, key) for i, j, key in own]
        words, spaces = [t.text for t in piece], [bool(t.whitespace_) for t in piece]
        yield Example(Doc(reference.vocab, words=words, spaces=spaces), piece)
        start = end
