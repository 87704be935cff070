"""Deriving an engine from a model, and deriving it again whenever the model has changed."""

from collections.abc import Callable
from itertools import chain
from operator import is_
from typing import Any

import numpy as np

from ..kernels.simd import LANES
from ..layers.heads.flat import fix_transitions
from ..layers.ops import get_weights
from ..layers.tagger import find_chars, get_encoder, get_head
from ..layers.traits import BLOCKS, HEAD, PROJECTION, get_traits
from ..layers.types import ModelInput, TaggerModel
from .chars import CharEngine


def has_engine(model: TaggerModel) -> bool:
    if get_traits(chars := find_chars(model)).step != PROJECTION:
        return False
    encoder = get_encoder(chars)
    fills_vectors = get_traits(encoder).step == BLOCKS and not encoder.get_dim("nO") % (2 * LANES)
    return fills_vectors and get_traits(get_head(model)).step == HEAD


class Engine:
    """Gives nearly what `model.predict` does."""

    def __init__(self, model: TaggerModel) -> None:
        head = get_head(model)
        self.run = CharEngine(find_chars(model), get_weights(head, "W"), get_weights(head, "b"))
        self.finish = fix_transitions(head)
        # These views follow the layers' weights. `get_param` would be too slow for every call.
        self.views = [layer._params._params.values() for layer in (*self.run.copied, head)]
        self.parts, self.copies = self._list_parts(model), [b.tobytes() for b in self.run.biases]

    def _list_parts(self, model: TaggerModel) -> list[object]:
        chars = find_chars(model)
        return [*chain(model.layers, chars.layers, get_encoder(chars).layers, *self.views)]

    def is_current(self, model: TaggerModel) -> bool:
        """Whatever sets weights replaces their arrays, but for an optimizer, which moves biases."""
        parts = self._list_parts(model)
        is_same = len(parts) == len(self.parts) and all(map(is_, parts, self.parts))
        return is_same and [*map(np.ndarray.tobytes, self.run.biases)] == self.copies

    def __call__(self, inputs: ModelInput) -> Any:
        return self.finish(self.run(inputs))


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
