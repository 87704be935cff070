"""A model from its parts: features side by side, an encoder, and a head.

Only this module knows where the parts lie. Refs would not do, because Thinc's `copy` drops them.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import srsly
from spacy.tokens import Doc
from thinc.api import Model, NumpyOps, deserialize_attr, serialize_attr

from ..errors import InputError
from ..lexicon.lattice import list_chars
from ..lexicon.table import Lexicon
from .linear import apply_linear
from .ops import Dropout, check_params, draw_weights, set_weights, unpack
from .passes import PASS
from .pretrained.fixed import get_fixed, make_room
from .traits import PROJECTION, Heard, ModelTraits, Sizes, Traits, gather_traits, get_traits
from .types import Feature, ModelInput, Rows, TaggerModel, Target


def Tagger(*, features: dict[str, Any], encoder: Model, head: Model) -> TaggerModel:
    """Map a ModelInput to what the head's decoder reads. A feature that is null is left out."""
    chars = CharVectors(features, encoder)
    model: TaggerModel = Model(
        "lattice_tagger",
        _forward_tagger,
        init=_init_tagger,
        layers=[chars, head],
        refs={"chars": chars, "head": head},
        attrs={"traits": Traits(takes_threads=True)},
    )
    model.attrs["model_traits"] = gather_traits(model, head)
    return keep_on_cpu(model)


def CharVectors(features: dict[str, Model | None], encoder: Model) -> Feature:
    """Give each character a vector. The lexicon that it was initialized with is saved with it."""
    # Thinc restores layers by position, and a saved config may list the features in another order.
    used = [feature for _, feature in sorted(features.items()) if feature is not None]
    if not used:
        raise InputError("The model has no features. Give it at least one, such as CharEmbed.")
    traits = Traits(check=_check_chars, step=PROJECTION, takes_threads=True)
    model: Model = Model(
        "char_vectors",
        _forward_chars,
        init=_init_chars,
        dims={"nO": encoder.get_dim("nO")},
        params={"W": None, "b": None},
        layers=[*used, encoder],
        attrs={"traits": traits, "lexicon": Lexicon(), "dropout_rate": 0.0},
    )
    return keep_on_cpu(model)


def keep_on_cpu(model: Model) -> Model:
    """After `spacy.prefer_gpu()`, loading would put the weights where our kernels cannot read."""
    for node in model.walk():
        node.ops = NumpyOps()
    return model


def get_model_traits(model: TaggerModel) -> ModelTraits:
    return model.attrs["model_traits"]


def find_chars(model: Model) -> Model:
    """Return the layer that holds the lexicon."""
    return model if "lexicon" in model.attrs else model.layers[0]


def get_features(chars: Model) -> list[Model]:
    return chars.layers[:-1]


def get_encoder(chars: Model) -> Model:
    return chars.layers[-1]


def get_head(model: TaggerModel) -> Model:
    return model.layers[-1]


def get_lexicon(model: Model) -> Lexicon:
    return find_chars(model).attrs["lexicon"]


def is_initialized(model: Model) -> bool:
    return bool(find_chars(model).has_param("W"))


def check_input(inputs: object) -> None:
    if not isinstance(inputs, ModelInput):
        raise InputError(
            "This model reads a lattice of characters and words, not Docs, so the last step of "
            "`spacy debug model` cannot run. To see predictions, call the component."
        )


def listen(model: TaggerModel, docs: Sequence[Doc], *, is_train: bool) -> Heard:
    """Return what the model reads of a transformer, and a callback that sends its gradient."""
    for layer in model.walk() if get_model_traits(model).listens else ():
        if hear := get_traits(layer).listen:
            return hear(layer, docs, is_train)
    return None, lambda: None


def add_labels(model: TaggerModel, n_new: int) -> None:
    """Grow every layer that has weights for each label."""
    _resize(model, "add_labels", n_new)


def remove_label(model: TaggerModel, label: int) -> None:
    _resize(model, "remove_label", label)


def _resize(model: TaggerModel, method: str, argument: int) -> None:
    """If one layer refuses, none changes."""
    resized = {}
    for layer in model.walk():
        traits = get_traits(layer)
        if traits.decoder or traits.add_labels:
            if not (resize := getattr(traits.decoder or traits, method)):
                raise InputError(f"{layer.name} cannot forget a label. Train a new model.")
            # A copy has a new id, so an optimizer in use keeps no state of the old shape for it.
            resized[layer] = keep_on_cpu(layer.copy())
            resize(resized[layer], argument)
    for layer, copy in resized.items():
        model.replace_node(layer, copy)


@serialize_attr.register(Lexicon)
def _serialize_lexicon(_: Any, value: Lexicon, name: str, model: Model) -> bytes:
    return srsly.msgpack_dumps(value.to_dict())


@deserialize_attr.register(Lexicon)
def _deserialize_lexicon(_: Any, value: bytes, name: str, model: Model) -> Lexicon:
    return Lexicon(**unpack(value))


def _init_tagger(model: TaggerModel, X: ModelInput, Y: Target) -> None:
    chars, head = model.layers
    chars.initialize(X=X)
    head.initialize(X=np.zeros((0, chars.get_dim("nO")), np.float32))
    add_labels(model, Y.n_labels)


def _forward_tagger(model: TaggerModel, inputs: ModelInput, is_train: bool) -> tuple[Any, Callable]:
    check_input(inputs)
    chars, head = model.layers
    X, backprop_chars = chars(inputs, is_train)
    output, backprop_head = head(X, is_train)
    return output, lambda gradient: backprop_chars(backprop_head(gradient))


def _init_chars(model: Model, X: ModelInput, Y: None = None) -> None:
    *features, encoder = model.layers
    model.attrs["lexicon"] = X.lattice.lexicon
    # A model that is initialized again forgets the encoder that it started from.
    for layer in filter(get_fixed, model.walk()):
        make_room(layer)
    for feature in features:
        feature.initialize(X=X)
    encoder.initialize(X=Rows(np.zeros((0, 0), np.float32), X.lattice.offsets, X.lattice))
    n_in = sum(measure_features(model))
    set_weights(model, "W", draw_weights(n_in, encoder.get_dim("nI"), scale=n_in**-0.5))
    set_weights(model, "b", np.zeros(encoder.get_dim("nI")))


def measure_features(model: Model) -> list[int]:
    """A feature that does not state its width is run, which may compile its kernels."""
    lexicon = model.attrs["lexicon"]
    return [
        get_traits(feature).width or _probe(feature, lexicon) for feature in get_features(model)
    ]


def _probe(feature: Model, lexicon: Lexicon) -> int:
    lattice = list_chars(lexicon, np.zeros(1, np.int32))
    return feature.predict(ModelInput(lattice)).shape[1]


def _check_chars(model: Model, sizes: Sizes) -> None:
    n_out = get_encoder(model).get_dim("nI")
    check_params(model, W=(sum(measure_features(model)), n_out), b=(n_out,))


def _forward_chars(model: Model, inputs: ModelInput, is_train: bool) -> tuple[np.ndarray, Callable]:
    *features, encoder = model.layers
    parts, callbacks = zip(*[feature(inputs, is_train) for feature in features], strict=True)
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)
    joined = np.concatenate(parts, axis=1)
    if inputs.noise is not None:
        joined += inputs.noise
    X, backprop_linear = apply_linear(model, dropout(joined))
    encoded, backprop_encoder = encoder(Rows(X, inputs.lattice.offsets, inputs.lattice), is_train)

    def backprop(dY: np.ndarray) -> np.ndarray:
        """A lattice has no gradient, so return that of the input's `noise`."""
        dX = dropout(backprop_linear(backprop_encoder(Rows(dY, encoded.offsets)).data))
        end = 0
        for part, backprop_feature in zip(parts, callbacks, strict=True):
            start, end = end, end + part.shape[1]
            PASS.write(backprop_feature, dX[:, start:end].copy())
        return dX

    return encoded.data, backprop
