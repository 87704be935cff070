"""Applying a step's gradient to a pretrained model, whose parts learn at different rates."""

import numpy as np
from thinc.api import Model, Optimizer

from ..kernels.compiled import kernel
from ..layers.architectures import takes_whole_encoder
from ..layers.ops import get_gradient, get_weights
from ..layers.pretrained.fixed import RowLog
from ..layers.pretrained.graft import is_pretrained
from ..layers.settings import Setting
from ..layers.tagger import find_chars, get_encoder
from ..layers.types import TaggerModel

# Text with few entities still teaches something: this many characters count as one.
_CHARS_PER_ENTITY = 40
# Below this many in a step, the rates fall more slowly, or a small corpus would not be learnt.
_FEW_ENTITIES = 25
# A new layer has everything to learn, so it takes this many steps at the full rate.
_FIRST_STEPS = 100
# For PretrainedTagger.v1, the characters in a step at which `encoder_rate` holds.
_USUAL_STEP = 1000


def apply_gradient(model: TaggerModel, optimizer: Optimizer, n_chars: int, n_entities: int) -> None:
    chars = find_chars(model)
    if not is_pretrained(chars):
        model.finish_update(optimizer)
        return
    slow = {chars, *get_encoder(chars).walk()}
    slow_scale, other_scale = scale_rates(model, n_chars, n_entities)
    for layer in model.walk():
        for shim in layer.shims:
            shim.finish_update(optimizer)
        for name in layer.grad_names:
            key, weights = (layer.id, name), layer.get_param(name)
            if name == "E" and "log_rows" in layer.attrs:
                # The optimizer keeps the sums, so that a new one starts afresh, as it should.
                if key not in optimizer.mom2 or len(optimizer.mom2[key]) != len(weights):
                    optimizer.mom2[key] = np.ones(len(weights), np.float32)  # type: ignore[assignment]
                rate = other_scale * model.attrs["table_rate"].value * optimizer.learn_rate
                step_rows(layer, optimizer.mom2[key], rate)  # type: ignore[arg-type]
            else:
                scale = other_scale if optimizer.nr_update[key] >= _FIRST_STEPS else 1.0
                if layer in slow or name == "none":
                    scale = slow_scale
                weights, _ = optimizer(key, weights, layer.get_grad(name), lr_scale=scale)
                layer.set_param(name, weights)


def scale_rates(model: TaggerModel, n_chars: int, n_entities: int) -> tuple[float, float]:
    """Return the multiples of the optimizer's rate for the pretrained layers, and for the others.

    A step with few entities is noisy, and would wear away what the encoder knows. Steps grow with
    the corpus, so a small corpus is learnt gently, and a large or dense one boldly.
    """
    if not takes_whole_encoder(model):
        return 1.0, 1.0
    rate, full = model.attrs["encoder_rate"].value, model.attrs["full_step"].value
    if not follows_entities(model):
        return min(1.0, rate * (n_chars / _USUAL_STEP) ** 0.5), 1.0
    size = max(n_entities, n_chars / _CHARS_PER_ENTITY)
    size = max(size, (size * _FEW_ENTITIES) ** 0.5)
    share = size / full if size < full else 1.0
    return rate * share, share**0.5


def follows_entities(model: TaggerModel) -> bool:
    """Whether its rates follow the entities in a step, as those of PretrainedTagger.v2 do."""
    return takes_whole_encoder(model) and model.attrs["full_step"].value is not None


def slow_down(model: TaggerModel, share: float) -> None:
    """Slow a pretrained model to a share of its rates. It loads with the config's again."""
    if follows_entities(model):
        model.attrs["full_step"] = Setting(model.attrs["full_step"].value / share**2)
    elif takes_whole_encoder(model):
        model.attrs["encoder_rate"] = Setting(share * model.attrs["encoder_rate"].value)


def step_rows(feature: Model, squares: np.ndarray, rate: float) -> None:
    """Adagrad with one sum for each row, on the rows of the feature's table that were read."""
    log: RowLog = feature.attrs["log_rows"]
    _step_rows(get_weights(feature, "E"), get_gradient(feature, "E"), log.pop(), squares, rate)


@kernel
def _step_rows(
    table: np.ndarray, gradient: np.ndarray, rows: np.ndarray, squares: np.ndarray, rate: float
) -> None:
    width = table.shape[1]
    for i in rows:
        if i >= min(len(table), len(gradient), len(squares)):
            continue
        total = np.float32(0)
        for j in range(width):
            total += gradient[i, j] * gradient[i, j]
        squares[i] += total / width
        step = np.float32(rate / np.sqrt(squares[i]))
        for j in range(width):
            table[i, j] -= step * gradient[i, j]
            gradient[i, j] = 0
