"""The learning rate of our configs."""

from collections.abc import Iterable
from itertools import repeat

from spacy.util import registry
from thinc.api import warmup_linear

from ..errors import InputError


@registry.schedules("spacy-cn-lattice.WarmupDecay.v1")
def warm_up_and_decay(
    *, rate: float, warmup_steps: int, total_steps: int | str, steady_rate: float = 0.001
) -> Iterable[float]:
    """Rise to `rate`, then fall to zero at `total_steps`, both in a straight line.

    `nlp.initialize` and `nlp.resume_training` pass `${training.max_steps}` on as it is written.
    Their caller's loop has no known end and never steps a schedule, so it gets `steady_rate`.
    """
    if isinstance(total_steps, int):
        return warmup_linear(rate, warmup_steps, total_steps)
    if not total_steps.startswith("${"):
        raise InputError(f"total_steps is a whole number, not {total_steps!r}.")
    return (steady for steady in repeat(steady_rate))
