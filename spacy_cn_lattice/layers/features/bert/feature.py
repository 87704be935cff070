"""The feature that listens to a `transformer` component."""

from collections.abc import Callable, Sequence

import numpy as np
from spacy.tokens import Doc
from spacy_transformers import TransformerData
from spacy_transformers.layers import TransformerListener
from thinc.api import NumpyOps, get_array_module
from transformers.utils.generic import ModelOutput

from ....errors import InputError
from ...classic.bridge import TORCH_HINTS
from ...traits import Heard, Traits
from ...types import Context, Feature, ModelInput

# Earlier versions save the weights by pickle.
_HINTS = TORCH_HINTS._replace(requirements=TORCH_HINTS.requirements | {"spacy-transformers>=2.0.3"})
_REMEDY = (
    "Put a `transformer` component whose model is spacy-cn-lattice.CharTransformer.v1 before it, "
    "as configs/bert_crf.cfg does."
)


def build_feature(upstream: str) -> Feature:
    return Feature(
        "transformer_chars",
        _forward,
        init=_init,
        layers=[TransformerListener(upstream)],
        attrs={"traits": Traits(hints=_HINTS, listen=_listen)},
    )


def _init(model: Feature, X: ModelInput | None = None, Y: None = None) -> None:
    if not model.layers[0].has_dim("nO"):
        raise InputError(f"This model listens to a transformer, and found none. {_REMEDY}")


def _forward(model: Feature, inputs: ModelInput, is_train: bool) -> tuple[np.ndarray, Callable]:
    context = inputs.context
    if context is None:  # The features' width is being measured.
        zeros = np.zeros((1, model.layers[0].get_dim("nO")), np.float32)
        context = Context(zeros, zeros, np.zeros(len(inputs.lattice.codes), np.int64))

    def backprop(dY: np.ndarray) -> None:
        context.gradient[context.rows] += dY

    return context.vectors[context.rows], backprop


def _listen(model: Feature, docs: Sequence[Doc], is_train: bool) -> Heard:
    """A listener takes a whole batch, in its order, and sends one gradient back."""
    if not any(map(len, docs)):
        return None, lambda: None
    found, backprop = model.layers[0](docs, is_train)
    outputs = [data for doc, data in zip(docs, found, strict=True) if len(doc)]
    if not all("char_rows" in data.model_output for data in outputs):
        raise InputError(f"This model needs a transformer's vector for each character. {_REMEDY}")
    states = [data.model_output["last_hidden_state"] for data in outputs]
    flat = [NumpyOps().asarray(state).reshape(-1, state.shape[-1]) for state in states]
    firsts = np.cumsum([0, *map(len, flat)])
    rows = [data.model_output["char_rows"] + i for data, i in zip(outputs, firsts, strict=False)]
    vectors = np.concatenate(flat)
    gradient = np.zeros_like(vectors if is_train else vectors[:0])

    def send_gradient() -> object:
        d_outputs, parts = [], np.split(gradient, firsts[1:-1])
        for data, state, part in zip(outputs, states, parts, strict=True):
            d_state = get_array_module(state).asarray(part.reshape(state.shape))
            output = ModelOutput(last_hidden_state=d_state)
            d_outputs.append(TransformerData(data.wordpieces, output, data.align))
        return backprop(d_outputs)

    return Context(vectors, gradient, np.concatenate(rows)), send_gradient
