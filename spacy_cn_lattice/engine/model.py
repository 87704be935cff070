"""Deriving an engine from a model, and deriving it again whenever the model has changed."""

from collections.abc import Callable
from typing import Any

from thinc.api import Model

from ..kernels.simd import LANES
from ..layers.heads.flat import get_potentials
from ..layers.ops import get_weights
from ..layers.tagger import find_chars, get_encoder, get_features, get_head
from ..layers.traits import BLOCKS, CONVOLUTION, HEAD, PROJECTION, get_traits
from ..layers.types import ModelInput, TaggerModel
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
        self.model, self.layers = model, _list_layers(model)
        steps = list(map(_make_step, self.layers))
        self.weights = [(step.W, step.b.tobytes()) for step in steps]
        self.network = IntegerNetwork(steps)

    def is_current(self, model: TaggerModel) -> bool:
        """Whatever sets weights replaces their arrays, but for an optimizer, which moves biases."""
        if model is not self.model or _list_layers(model) != self.layers:
            return False
        return all(
            get_weights(layer, "W") is W and get_weights(layer, "b").tobytes() == b
            for layer, (W, b) in zip(self.layers, self.weights, strict=True)
        )

    def __call__(self, inputs: ModelInput) -> Any:
        parts = [feature.predict(inputs) for feature in get_features(find_chars(self.model))]
        return get_potentials(get_head(self.model), self.network(parts, inputs.lattice.offsets))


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
