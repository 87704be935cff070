"""The learning rate of our configs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from spacy.util import registry

from ..errors import InputError


@dataclass
class _WarmupDecay(Iterator[float]):
    """Thinc's `warmup_linear` is a generator, so a pipeline that held it could not be pickled."""

    rate: float
    warmup_steps: int
    total_steps: int
    step: int = -1

    def __next__(self) -> float:
        self.step += 1
        if self.step < self.warmup_steps:
            return self.step / self.warmup_steps * self.rate
        n_left = max(0, self.total_steps - self.step)
        return n_left / max(1, self.total_steps - self.warmup_steps) * self.rate


@registry.schedules("spacy-cn-lattice.WarmupDecay.v1")
def warm_up_and_decay(
    *, rate: float, warmup_steps: int, total_steps: int | str, steady_rate: float = 0.001
) -> Iterable[float] | float:
    """Rise to `rate`, then fall to zero at `total_steps`, both in a straight line.

    `nlp.initialize` and `nlp.resume_training` pass `${training.max_steps}` on as it is written.
    Their caller's loop has no known end and never steps a schedule, so it gets `steady_rate`.
    """
    if isinstance(total_steps, int):
        return _WarmupDecay(rate, warmup_steps, total_steps)
    if not total_steps.startswith("${"):
        raise InputError(f"total_steps is a whole number, not {total_steps!r}.")
    return steady_rate
