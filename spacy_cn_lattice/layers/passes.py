"""How the thread's present pass through a model draws its noise and hands in its gradients."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np


class _Pass(threading.local):
    random: Any = np.random
    floors: tuple[float, float] = (0.0, 0.0)  # as in `kernels.sparse.Floors`
    writes: list[Callable[[], object]] | None = None  # if a list, gradients wait in it

    @contextmanager
    def using(self, **values: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in values}
        vars(self).update(values)
        try:
            yield
        finally:
            vars(self).update(before)

    def write(self, add: Callable[..., object], *args: Any) -> None:
        """Call a function that adds to the gradients, now or when this pass has its turn."""
        if self.writes is None:
            add(*args)
        else:
            self.writes.append(partial(add, *args))


PASS = _Pass()
