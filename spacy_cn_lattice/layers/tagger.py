"""A model from its parts: features side by side, an encoder, and a head."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import srsly
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model, NumpyOps, deserialize_attr, serialize_attr

from ..crf.loss import Potentials
from ..errors import InputError
from ..lexicon.lattice import Context, Lattice, build_lattice
from ..lexicon.table import Lexicon
from .linear import apply_linear
from .ops import Dropout, draw_weights, set_weights
from .traits import Trait, gather_traits, get_traits
from .types import Rows, TaggerModel


@registry.architectures("spacy-cn-lattice.Tagger.v1")
def Tagger(*, features: dict[str, Any], encoder: Model, head: Model) -> TaggerModel:
    """Score the tag paths of a lattice. Each feature is a Model, or null to leave it out."""
    chars = CharVectors(features, encoder)
    model: TaggerModel = Model(
        "lattice_tagger",
        _forward_tagger,
        init=_init_tagger,
        layers=[chars, head],
        refs={"chars": chars, "head": head},
        attrs={"traits": gather_traits(chars, head)},
    )
    return keep_on_cpu(model)


def CharVectors(features: dict[str, Model | None], encoder: Model) -> Model[Lattice, np.ndarray]:
    """Give each character a vector. The lexicon that it was initialized with is saved with it."""
    # Thinc restores layers by position, and a saved config may list the features in another order.
    used = [feature for _, feature in sorted(features.items()) if feature is not None]
    if not used:
        raise InputError("The model has no features. Give it at least one, such as CharEmbed.")
    model: Model = Model(
        "char_vectors",
        _forward_chars,
        init=_init_chars,
        dims={"nO": encoder.get_dim("nO")},
        params={"W": None, "b": None},
        layers=[*used, encoder],
        attrs={"lexicon": Lexicon(), "dropout_rate": 0.0},
    )
    return keep_on_cpu(model)


def keep_on_cpu(model: Model) -> Model:
    """After `spacy.prefer_gpu()`, loading would put the weights where our kernels cannot read."""
    for node in model.walk():
        node.ops = NumpyOps()
    return model


def get_lexicon(model: Model) -> Lexicon:
    return model.get_ref("chars").attrs["lexicon"]


def is_initialized(model: Model) -> bool:
    return bool(model.get_ref("chars").has_param("W"))


def listen(
    model: TaggerModel, docs: Sequence[Doc], *, is_train: bool
) -> tuple[Context | None, Callable[[], object]]:
    """Return what the model reads of a transformer, and a callback that sends its gradient."""
    if Trait.LISTENS not in get_traits(model):
        return None, lambda: None
    feature = next(node for node in model.walk() if "listen" in node.attrs)
    return feature.attrs["listen"](feature, docs, is_train)


def add_labels(model: TaggerModel, n_new: int) -> None:
    """Grow every layer that has weights for each label."""
    for node in list(model.walk()):
        if "add_labels" in node.attrs:
            # A copy has a new id, so an optimizer in use keeps no state of the old shape for it.
            grown = keep_on_cpu(node.copy())
            grown.attrs["add_labels"](grown, n_new)
            model.replace_node(node, grown)


@serialize_attr.register(Lexicon)
def _serialize_lexicon(_: Any, value: Lexicon, name: str, model: Model) -> bytes:
    return srsly.msgpack_dumps(value.to_dict())


@deserialize_attr.register(Lexicon)
def _deserialize_lexicon(_: Any, value: bytes, name: str, model: Model) -> Lexicon:
    return Lexicon(**srsly.msgpack_loads(value))


def _init_tagger(model: TaggerModel, X: Lattice, Y: None = None) -> None:
    """Initialize with no labels; `add_labels` adds them."""
    chars, head = model.layers
    chars.initialize(X=X)
    head.initialize(X=np.zeros((0, chars.get_dim("nO")), np.float32))


def _forward_tagger(
    model: TaggerModel, lattice: Lattice, is_train: bool
) -> tuple[Potentials, Callable]:
    chars, head = model.layers
    X, backprop_chars = chars(lattice, is_train)
    potentials, backprop_head = head(X, is_train)
    return potentials, lambda gradient: backprop_chars(backprop_head(gradient))


def _init_chars(model: Model, X: Lattice, Y: None = None) -> None:
    *features, encoder = model.layers
    model.attrs["lexicon"] = X.lexicon
    for feature in features:
        feature.initialize(X=X)
    encoder.initialize(X=Rows(np.zeros((0, 0), np.float32), X.offsets, X))
    probe = build_lattice(X.lexicon, np.zeros(1, np.int32), np.arange(2))
    n_in = sum(feature.predict(probe).shape[1] for feature in features)
    set_weights(model, "W", draw_weights(n_in, encoder.get_dim("nI"), scale=n_in**-0.5))
    set_weights(model, "b", np.zeros(encoder.get_dim("nI")))


def _forward_chars(model: Model, lattice: Lattice, is_train: bool) -> tuple[np.ndarray, Callable]:
    *features, encoder = model.layers
    parts, callbacks = zip(*[feature(lattice, is_train) for feature in features], strict=True)
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)
    joined = np.concatenate(parts, axis=1)
    if lattice.noise is not None:
        joined += lattice.noise
    X, backprop_linear = apply_linear(model, dropout(joined))
    encoded, backprop_encoder = encoder(Rows(X, lattice.offsets, lattice), is_train)

    def backprop(dY: np.ndarray) -> np.ndarray:
        """A lattice has no gradient, so return that of its `noise`."""
        dX = dropout(backprop_linear(backprop_encoder(Rows(dY, encoded.offsets)).data))
        end = 0
        for part, backprop_feature in zip(parts, callbacks, strict=True):
            start, end = end, end + part.shape[1]
            backprop_feature(dX[:, start:end].copy())
        return dX

    return encoded.data, backprop
