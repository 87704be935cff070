"""Deriving an engine from a model, and deriving it again whenever the model has changed."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np

from ..layers.heads import TAG_HEADS, get_potentials
from ..layers.ops import get_weights
from ..layers.tagger import measure_features
from ..layers.types import ModelInput, TaggerModel
from ..simd import LANES, allocate
from .features import choose_writer
from .network import AVERAGE, CONVOLUTION, HEAD, PROJECTION, IntegerNetwork, Step


def has_engine(model: TaggerModel) -> bool:
    if model.name != "lattice_tagger":
        return False
    encoder, head = model.layers[0].layers[-1], model.layers[1]
    fills_vectors = encoder.name == "dilated_cnn" and not encoder.get_dim("nO") % (2 * LANES)
    return fills_vectors and head.name in TAG_HEADS


def _list_steps(model: TaggerModel) -> list[Step]:
    chars, head = model.layers
    kinds = [(PROJECTION, chars, 0)]
    for block in chars.layers[-1].layers:
        shifts = block.attrs.get("shifts")
        kinds.append((CONVOLUTION, block, shifts.value[-1]) if shifts else (AVERAGE, block, 0))
    return [
        Step(kind, get_weights(layer, "W"), get_weights(layer, "b"), dilation)
        for kind, layer, dilation in [*kinds, (HEAD, head, 0)]
    ]


class Engine:
    """Gives nearly what `model.predict` does. It copies the matrices, but reads the tables live."""

    def __init__(self, model: TaggerModel) -> None:
        self.model, self.steps = model, _list_steps(model)
        self.biases = [step.b.tobytes() for step in self.steps]
        features, widths = model.layers[0].layers[:-1], measure_features(model.layers[0])
        self.writers = [
            (place, choose_writer(features[place], width), column)
            for place, (width, column) in enumerate(
                zip(widths, accumulate([0, *widths]), strict=False)
            )
            if width
        ]
        first, *others = self.steps
        self.n_features = len(first.W)
        padded = np.pad(first.W, ((0, -self.n_features % LANES), (0, 0)))
        self.network = IntegerNetwork([first._replace(W=padded), *others])

    def is_current(self, model: TaggerModel) -> bool:
        """Whatever sets weights replaces their arrays, but for an optimizer, which moves biases."""
        steps = _list_steps(model)
        return (model, len(steps)) == (self.model, len(self.steps)) and all(
            step.W is old.W and step.b.tobytes() == biases
            for step, old, biases in zip(steps, self.steps, self.biases, strict=True)
        )

    def __call__(self, inputs: ModelInput) -> Any:
        (chars, head), lattice = self.model.layers, inputs.lattice
        features = allocate((len(lattice.codes), self.network.n_in), np.float32)
        features[:, self.n_features :] = 0
        for place, write, column in self.writers:
            write(chars.layers[place], inputs, features, column)
        return get_potentials(head, self.network(features, lattice.offsets))


class EngineCache:
    """Keeps a model's engine. A copy starts empty, because another CPU packs weights otherwise."""

    def __init__(self) -> None:
        self._engine: Engine | None = None

    def __call__(self, model: TaggerModel) -> Callable[[ModelInput], Any]:
        """Return the quickest way to run the model as it is now."""
        engine = self._engine
        if not has_engine(model):
            return model.predict
        if engine is None or not engine.is_current(model):
            engine = self._engine = Engine(model)
        return engine

    def __reduce__(self) -> tuple[Any, ...]:
        return EngineCache, ()
