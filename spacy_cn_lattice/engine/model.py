"""Deriving an engine from a model, and deriving it again whenever the model has changed."""

from collections.abc import Callable
from itertools import chain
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


class Engine:
    """Gives nearly what `model.predict` does. It copies the matrices, but runs the features."""

    def __init__(self, model: TaggerModel) -> None:
        layers, chars = _list_layers(model), find_chars(model)
        steps = list(map(_make_step, layers))
        self.network = IntegerNetwork(measure_features(chars), steps)
        self.finish = fix_transitions(get_head(model))
        numbered = list(enumerate(get_features(chars)))
        by_char = {k: layer for k, layer in numbered if get_traits(layer).is_by_char}
        self.features = [(k, layer) for k, layer in numbered if k not in by_char]
        self.memo = CharMemo(self.network, by_char)
        # These views follow the layers' weights. `get_param` would be too slow for every call.
        self.views = [layer._params._params.values() for layer in (*layers, *by_char.values())]
        self.parts, self.biases = self._list_parts(model), [step.b for step in steps]
        self.copies = [b.tobytes() for b in self.biases]

    def _list_parts(self, model: TaggerModel) -> list[object]:
        chars = find_chars(model)
        return [*chain(model.layers, chars.layers, get_encoder(chars).layers, *self.views)]

    def is_current(self, model: TaggerModel) -> bool:
        """Whatever sets weights replaces their arrays, but for an optimizer, which moves biases."""
        parts = self._list_parts(model)
        is_same = len(parts) == len(self.parts) and all(map(is_, parts, self.parts))
        return is_same and [*map(np.ndarray.tobytes, self.biases)] == self.copies

    def __call__(self, inputs: ModelInput) -> Any:
        lattice, network = inputs.lattice, self.network
        room = network.get_room(n_rows := len(lattice.codes))
        self.memo.write(lattice, room.X[:n_rows])
        for number, feature in self.features:
            network.project(room.X, n_rows, number, feature.predict(inputs))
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
