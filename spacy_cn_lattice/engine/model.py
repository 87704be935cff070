"""Deriving an engine from a model, and deriving it again whenever the model has changed."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

import numpy as np
from thinc.api import Model

from ..kernels.simd import LANES, allocate
from ..layers.heads.flat import TAG_HEADS, get_potentials
from ..layers.ops import get_weights
from ..layers.tagger import measure_features
from ..layers.types import ModelInput, TaggerModel
from .features import choose_writer
from .network import AVERAGE, CONVOLUTION, HEAD, PROJECTION, IntegerNetwork, Step


def has_engine(model: TaggerModel) -> bool:
    if model.name != "lattice_tagger":
        return False
    encoder, head = model.layers[0].layers[-1], model.layers[1]
    fills_vectors = encoder.name == "dilated_cnn" and not encoder.get_dim("nO") % (2 * LANES)
    return fills_vectors and head.name in TAG_HEADS


def _list_layers(model: TaggerModel) -> list[Model]:
    chars, head = model.layers
    return [chars, *chars.layers[-1].layers, head]


def _list_steps(layers: list[Model]) -> list[Step]:
    kinds = [(PROJECTION, 0)]
    for block in layers[1:-1]:
        shifts = block.attrs.get("shifts")
        kinds.append((CONVOLUTION, shifts.value[-1]) if shifts else (AVERAGE, 0))
    return [
        Step(kind, get_weights(layer, "W"), get_weights(layer, "b"), dilation)
        for layer, (kind, dilation) in zip(layers, [*kinds, (HEAD, 0)], strict=True)
    ]


class Engine:
    """Gives nearly what `model.predict` does. It copies the matrices, but reads the tables live."""

    def __init__(self, model: TaggerModel) -> None:
        self.model, self.layers = model, _list_layers(model)
        first, *others = steps = _list_steps(self.layers)
        self.weights = [(step.W, step.b.tobytes()) for step in steps]
        features, widths = model.layers[0].layers[:-1], measure_features(model.layers[0])
        self.writers = [
            (place, choose_writer(features[place], width), column)
            for place, (width, column) in enumerate(
                zip(widths, accumulate([0, *widths]), strict=False)
            )
            if width
        ]
        self.n_features = len(first.W)
        padded = np.pad(first.W, ((0, -self.n_features % LANES), (0, 0)))
        self.network = IntegerNetwork([first._replace(W=padded), *others])

    def is_current(self, model: TaggerModel) -> bool:
        """Whatever sets weights replaces their arrays, but for an optimizer, which moves biases."""
        if model is not self.model or _list_layers(model) != self.layers:
            return False
        return all(
            get_weights(layer, "W") is W and get_weights(layer, "b").tobytes() == b
            for layer, (W, b) in zip(self.layers, self.weights, strict=True)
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
        if engine is None or not engine.is_current(model):
            if not has_engine(model):
                return model.predict
            engine = self._engine = Engine(model)
        return engine

    def __reduce__(self) -> tuple[Any, ...]:
        return EngineCache, ()
