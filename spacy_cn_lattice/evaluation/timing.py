"""A pipeline's speed, measured so that other work on the machine changes it little."""

import sys
from collections.abc import Sequence
from time import perf_counter, process_time

from spacy.language import Language

from ..pipeline.runner import run_pipeline
from ..textio.batches import batch_by_size
from ..types import ScoredMention

_BATCH_CHARS = 5000
# More passes begin only while all of them so far have taken less than this.
_MAX_PASSES, _SECONDS = 7, 1.5
_LEAST_CPU_SECONDS = 0.2 if sys.platform == "win32" else 0.0


def run_timed(nlp: Language, texts: Sequence[str]) -> tuple[list[list[ScoredMention]], float]:
    """Return each text's mentions, and the characters a second at each batch's best pass."""
    # The first call compiles loops and loads dictionaries, which is no part of the speed.
    list(run_pipeline(nlp, [text[:200] for text in texts[:32]]))
    batches = list(batch_by_size(texts, len, _BATCH_CHARS))
    first = [_time(nlp, batch) for batch in batches]
    passes = [[seconds for _, seconds in first]]
    while len(passes) < _MAX_PASSES and sum(map(sum, passes)) < _SECONDS:
        passes.append([_time(nlp, batch)[1] for batch in batches])
    seconds = sum(map(min, zip(*passes, strict=True)))
    found = [mentions for results, _ in first for mentions in results]
    return found, sum(map(len, texts)) / seconds if seconds else 0.0


def _time(nlp: Language, texts: list[str]) -> tuple[list[list[ScoredMention]], float]:
    """CPU time leaves out waiting for a busy core, but adds up threads, so take the lesser."""
    wall, cpu = perf_counter(), process_time()
    found = list(run_pipeline(nlp, texts))
    wall, cpu = perf_counter() - wall, process_time() - cpu
    # Windows counts CPU time in steps of 16 ms, which is too coarse for a quick batch.
    return found, min(wall, cpu) if cpu >= _LEAST_CPU_SECONDS else wall
