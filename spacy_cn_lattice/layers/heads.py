"""Heads: from each character's vector to the scores of paths.

A head's `get_loss` attribute turns its output into a loss, and its `search` into mentions. Those
here differ in their loss, and all search with Viterbi over legal paths only.
"""

from collections.abc import Callable

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ..crf.loss import Potentials, get_path_loss, get_tag_loss
from ..crf.scheme import count_tags, transition_penalties
from ..crf.search import search_paths
from .linear import apply_linear
from .ops import Dropout, add_gradient, draw_weights, get_weights, set_weights
from .traits import Trait
from .types import Head


@registry.architectures("spacy-cn-lattice.CRFHead.v1")
def CRFHead() -> Head:
    """Learn tag scores and transition scores together."""
    return _Head("crf_head", get_path_loss)


@registry.architectures("spacy-cn-lattice.SoftmaxHead.v1")
def SoftmaxHead() -> Head:
    """Learn each character's tag on its own. Legal transitions all score zero."""
    return _Head("softmax_head", get_tag_loss)


@registry.architectures("spacy-cn-lattice.WordAgreementHead.v1")
def WordAgreementHead() -> Head:
    """CharNER's (Kuru et al., 2016): learn as SoftmaxHead does, and decode so that all the
    characters of a segmenter's word are in the same mention, or in none.
    """
    return _Head("word_agreement_head", get_tag_loss, Trait.SEGMENTER | Trait.FITS_WORDS)


def _Head(name: str, get_loss: Callable, traits: Trait = Trait.NONE) -> Head:
    return Model(
        name,
        _forward,
        init=_init,
        params={"W": None, "b": None, "transitions": None},
        attrs={
            "get_loss": get_loss,
            "search": search_paths,
            "add_labels": _add_labels,
            "traits": traits,
            "dropout_rate": 0.0,
        },
    )


def _init(model: Head, X: np.ndarray, Y: None = None) -> None:
    n_tags = count_tags(0)
    set_weights(model, "W", np.zeros((X.shape[1], n_tags)))
    set_weights(model, "b", np.zeros(n_tags))
    set_weights(model, "transitions", np.zeros((n_tags + 1, n_tags + 1)))


def _add_labels(model: Head, n_new: int) -> None:
    """Append tags that score far below O everywhere, so predictions change only with training."""
    W, b, transitions = (get_weights(model, name) for name in ("W", "b", "transitions"))
    places = [len(b)] * (4 * n_new)
    noise = draw_weights(len(W), len(places), scale=0.5 * len(W) ** -0.5)
    set_weights(model, "W", np.hstack([W, W[:, :1] + noise]))
    set_weights(model, "b", np.insert(b, places, b[0] - 4.0))
    transitions = np.insert(transitions, places, 0.0, axis=0)
    set_weights(model, "transitions", np.insert(transitions, places, 0.0, axis=1))


def _forward(model: Head, X: np.ndarray, is_train: bool) -> tuple[Potentials, Callable]:
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)
    scores, backprop_linear = apply_linear(model, dropout(X.copy()) if dropout.rate else X)
    transitions = get_weights(model, "transitions") + transition_penalties(scores.shape[1])

    def backprop(gradient: Potentials) -> np.ndarray:
        add_gradient(model, "transitions", gradient.transitions)
        return dropout(backprop_linear(gradient.scores))

    return Potentials(scores, transitions), backprop
