"""Generated training sentences with the thirty labels of the guideline."""

from collections.abc import Iterator, Mapping, Sequence
from random import Random

from spacy_cn_lattice.types import Record

from .collisions import collide
from .editing import join_records
from .filling import read_grammar
from .replacing import vary_contexts

_SHARE_COLLIDED = 0.08
_SHARE_REAL = 0.5
_SHARE_JOINED = 0.15
_ENDS = tuple("。！？!?；")


def _join_sentences(first: Record, second: Record) -> Record:
    stop = "" if first.text.endswith(_ENDS) else "。"
    return join_records(first._replace(text=first.text + stop), second)


def make_records(
    contexts: Sequence[Record], names: Mapping[str, Sequence[str]], rng: Random
) -> Iterator[Record]:
    """Yield, without end, varied `contexts` and filled frames. `names` lists names by label."""
    grammar = read_grammar()
    for label, words in names.items():
        if words:
            grammar.set_words(f"known_{label.lower()}", words)
    varied = vary_contexts(contexts, grammar, rng)
    collided = collide(contexts, grammar, rng)
    while True:
        if rng.random() < _SHARE_COLLIDED and (record := next(collided, None)):
            yield record
            continue
        if rng.random() < _SHARE_REAL and (record := next(varied, None)):
            yield record
            continue
        record = grammar.fill("{sentence}", rng)
        if contexts and rng.random() < _SHARE_JOINED:
            record = _join_sentences(*rng.sample([record, rng.choice(contexts)], 2))
        yield record
