"""Deriving an engine from a model, and deriving it again whenever the model has changed."""

from collections.abc import Callable
from operator import is_
from typing import Any

import numpy as np
from thinc.api import Model

from ..kernels.simd import LANES
from ..layers.heads.flat import fix_transitions
from ..layers.ops import get_weights
from ..layers.tagger import find_chars, get_encoder, get_features, get_head, measure_features
from ..layers.traits import BLOCKS, CONVOLUTION, HEAD, PROJECTION, get_traits
from ..layers.types import ModelInput, TaggerModel
from .memo import CharMemo
from .network import IntegerNetwork, Step


def has_engine(model: TaggerModel) -> bool:
    if get_traits(chars := find_chars(model)).step != PROJECTION:
        return False
    encoder = get_encoder(chars)
    fills_vectors = get_traits(encoder).step == BLOCKS and not encoder.get_dim("nO") % (2 * LANES)
    return fills_vectors and get_traits(get_head(model)).step == HEAD


def _list_layers(model: TaggerModel) -> list[Model]:
    chars = find_chars(model)
    return [chars, *get_encoder(chars).layers, get_head(model)]


def _make_step(layer: Model) -> Step:
    if (kind := get_traits(layer).step) is None:
        raise ValueError(f"The integer engine cannot run {layer.name}. Set `int8` to false.")
    dilation = layer.attrs["shifts"].value[-1] if kind == CONVOLUTION else 0
    return Step(kind, get_weights(layer, "W"), get_weights(layer, "b"), dilation)


def _list_parts(model: TaggerModel, layers: list[Model]) -> list[object]:
    """Return the layers, and the weights that are copied. `get_param` is too slow for each call."""
    parts: list[object] = [*model.layers, *layers[0].layers, *get_encoder(layers[0]).layers]
    for layer in layers:
        parts += layer._params._params.values()
    return parts


class Engine:
    """Gives nearly what `model.predict` does. It copies the matrices, but runs the features."""

    def __init__(self, model: TaggerModel) -> None:
        self.layers, chars = _list_layers(model), find_chars(model)
        steps = list(map(_make_step, self.layers))
        self.network = IntegerNetwork(measure_features(chars), steps)
        self.finish, self.features = (
            fix_transitions(get_head(model)),
            dict(enumerate(get_features(chars))),
        )
        alone = {
            k: self.features.pop(k)
            for k, layer in enumerate(get_features(chars))
            if get_traits(layer).is_by_char
        }
        self.memo = CharMemo(self.network, alone)
        self.layers += alone.values()
        self.parts, self.biases = _list_parts(model, self.layers), [step.b for step in steps]
        self.copies = [b.tobytes() for b in self.biases]

    def is_current(self, model: TaggerModel) -> bool:
        """Whatever sets weights replaces their arrays, but for an optimizer, which moves biases."""
        parts = _list_parts(model, self.layers)
        is_same = len(parts) == len(self.parts) and all(map(is_, parts, self.parts))
        return is_same and [*map(np.ndarray.tobytes, self.biases)] == self.copies

    def __call__(self, inputs: ModelInput) -> Any:
        lattice, network = inputs.lattice, self.network
        parts = [(number, layer.predict(inputs)) for number, layer in self.features.items()]
        room = network.get_room(n_rows := len(lattice.codes))
        self.memo.write(lattice, room.X[:n_rows])
        for number, part in parts:
            network.project(room.X, n_rows, number, part)
        return self.finish(network.finish(room, lattice.offsets))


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
