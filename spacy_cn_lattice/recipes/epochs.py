"""The batches of a run, from a corpus that is held as offsets, which are far smaller than Docs."""

import random
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import count

from spacy.language import Language
from spacy.training import Example, loop

from ..corpus.examples import make_example
from ..errors import InputError
from ..pipeline.gold import read_golds
from ..training.batcher import HELD_TOKENS, Epoch
from ..types import Record

# These learn from nothing but a text and its entities.
_FACTORIES = {"cn_lattice_ner", "transformer"}


def list_batches(
    nlp: Language,
    corpus: Callable[[Language], Iterable[Example]],
    batcher: Callable[[Iterable[Example]], Iterable[list[Example]]],
    max_epochs: int,
) -> Iterator[tuple[int, list[Example]]]:
    """Yield each batch with its epoch's number, as spaCy's own loop does."""
    if max_epochs < 0 or any(
        nlp.get_pipe_meta(n).factory not in _FACTORIES for n in nlp.pipe_names
    ):
        yield from loop.create_train_batches(nlp, corpus, batcher, max_epochs)  # type: ignore[arg-type]
        return
    nested = any(getattr(pipe, "nests", False) for _, pipe in nlp.pipeline)
    golds: list[Record | Example] = []
    size = 0
    for example in corpus(nlp):
        (gold,) = read_golds([example], nested=nested)
        golds.append(gold if _can_remake(gold) else example)
        size += len(example)
    if not golds:
        raise InputError("The training set has no texts. Check the corpus.")

    def make(i: int) -> Example:
        if isinstance(gold := golds[i], Example):
            return gold
        text, mentions, unknown, overlapping = gold
        return make_example(nlp, text, [*mentions, *overlapping], unknown=unknown)

    order, get = list(range(len(golds))), cache(make) if size <= HELD_TOKENS else make
    for epoch in range(max_epochs) if max_epochs else count():
        random.shuffle(order)
        yield from ((epoch, batch) for batch in batcher(Epoch(map(get, order), size)))


def _can_remake(gold: Record) -> bool:
    """A user's own DocBin may mark white space at an entity's edge, which no new Example can."""
    names = (gold.text[start:end] for start, end, _ in gold.spans)
    return all(name == name.strip() for name in names)
