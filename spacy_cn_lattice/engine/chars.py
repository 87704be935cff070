"""Running the layers that give each character a vector, and a linear map after them."""

import numpy as np
from thinc.api import Model

from ..layers.ops import get_weights
from ..layers.tagger import get_encoder, get_features, measure_features
from ..layers.traits import CONVOLUTION, HEAD, get_traits
from ..layers.types import ModelInput
from .memo import CharMemo
from .network import IntegerNetwork, Step


class CharEngine:
    """Gives nearly `chars.predict(inputs) @ W + b`. It copies the matrices, but runs features."""

    def __init__(self, chars: Model, W: np.ndarray, b: np.ndarray) -> None:
        layers = [chars, *get_encoder(chars).layers]
        steps = [*map(_make_step, layers), Step(HEAD, W, b)]
        self.network = IntegerNetwork(measure_features(chars), steps)
        numbered = list(enumerate(get_features(chars)))
        by_char = {k: layer for k, layer in numbered if get_traits(layer).is_by_char}
        self.features = [(k, layer) for k, layer in numbered if k not in by_char]
        self.memo = CharMemo(self.network, by_char)
        self.copied, self.biases = [*layers, *by_char.values()], [step.b for step in steps]

    def __call__(self, inputs: ModelInput) -> np.ndarray:
        lattice, network = inputs.lattice, self.network
        room = network.get_room(n_rows := len(lattice.codes))
        self.memo.write(lattice, room.X[:n_rows])
        for number, feature in self.features:
            network.project(room.X, n_rows, number, feature.predict(inputs))
        return network.finish(room, lattice.offsets)


def _make_step(layer: Model) -> Step:
    if (kind := get_traits(layer).step) is None:
        raise ValueError(f"The integer engine cannot run {layer.name}. Set `int8` to false.")
    dilation = layer.attrs["shifts"].value[-1] if kind == CONVOLUTION else 0
    return Step(kind, get_weights(layer, "W"), get_weights(layer, "b"), dilation)
