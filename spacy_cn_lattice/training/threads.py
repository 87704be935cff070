"""Learning from a step's pieces side by side, to the same bits whatever the number of threads.

Each piece draws from a generator of its own, and the gradients are added piece after piece.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TypeVar

import numpy as np

from ..layers.passes import PASS

ResultT = TypeVar("ResultT")
# A part of each piece holds the GIL, so more threads would only wait for it.
_MAX_THREADS = 4


def count_threads() -> int:
    from loky import cpu_count  # it minds the affinity, and a container's quota

    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limit = max(int(asked), 1) if asked.isdecimal() else _MAX_THREADS
    return 1 if limit == 1 else min(limit, _MAX_THREADS, cpu_count())


def learn_pieces(pieces: Iterable[Callable[[], float]], n_pieces: int) -> float:
    """Call each piece, and return the sum of their losses."""
    seeded = (partial(_learn_apart, piece, np.random.randint(2**31)) for piece in pieces)
    n_threads, total = min(n_pieces, count_threads()), 0.0
    for loss, writes in _call_ahead(seeded, n_threads) if n_threads > 1 else (f() for f in seeded):
        total += loss
        for write in writes:
            write()
    return total


def _learn_apart(piece: Callable[[], float], seed: int) -> tuple[float, list[Callable]]:
    writes: list[Callable] = []
    with PASS.using(random=np.random.RandomState(np.random.PCG64(seed)), writes=writes):
        return piece(), writes


def _call_ahead(calls: Iterable[Callable[[], ResultT]], n_threads: int) -> Iterator[ResultT]:
    """Yield the results in order, with only a few waiting in memory."""
    waiting: deque[Future[ResultT]] = deque()
    with ThreadPoolExecutor(n_threads) as pool:
        for call in calls:
            waiting.append(pool.submit(call))
            if len(waiting) > 2 * n_threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
