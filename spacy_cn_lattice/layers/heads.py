"""The heads that score BMES tags. They differ in their loss, and all search with Viterbi."""

from collections.abc import Callable

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ..crf.loss import Potentials, get_path_loss, get_tag_loss
from ..crf.scheme import count_tags, mask_from_gold, mask_from_roles, transition_penalties
from ..crf.search import search_paths
from ..types import MAY_END, MAY_GO_ON, MAY_START, MentionArrays
from .linear import apply_linear
from .ops import Dropout, add_gradient, check_params, draw_weights, get_weights, set_weights
from .traits import Sizes, Traits
from .types import Decoder, Frame, Head, Target

TAG_HEADS = ("crf_head", "softmax_head", "word_agreement_head")


@registry.architectures("spacy-cn-lattice.CRFHead.v1")
def CRFHead() -> Head:
    """Learn tag scores and transition scores together."""
    return _Head("crf_head", TagDecoder(get_path_loss))


@registry.architectures("spacy-cn-lattice.SoftmaxHead.v1")
def SoftmaxHead() -> Head:
    """Learn each character's tag on its own. Legal transitions all score zero."""
    return _Head("softmax_head", TagDecoder(get_tag_loss))


@registry.architectures("spacy-cn-lattice.WordAgreementHead.v1")
def WordAgreementHead() -> Head:
    """CharNER's (Kuru et al., 2016): learn as SoftmaxHead does, and decode so that all the
    characters of a segmenter's word are in the same mention, or in none.
    """
    return _Head("word_agreement_head", TagDecoder(get_tag_loss, fits_words=True))


class TagDecoder(Decoder):
    def __init__(self, get_loss: Callable = get_path_loss, *, fits_words: bool = False) -> None:
        self.get_loss, self.fits_words = get_loss, fits_words

    def loss(self, output: Potentials, frame: Frame, target: Target) -> tuple[float, Potentials]:
        legal = mask_from_roles(frame.roles, count_tags(target.n_labels))
        gold = mask_from_gold(legal, target.mentions, target.unknown)
        return self.get_loss(output, legal, gold, frame.offsets)

    def search(
        self, output: Potentials, frame: Frame, temperature: float, min_score: float | None
    ) -> tuple[MentionArrays, MentionArrays]:
        roles = frame.roles
        if self.fits_words and frame.lattice:
            edges = frame.lattice.edges
            roles = roles & (MAY_GO_ON | edges[:-1] * MAY_START | edges[1:] * MAY_END)
        return search_paths(output, roles, frame.offsets, temperature, min_score)

    def add_labels(self, head: Model, n_new: int) -> None:
        """Append tags that score far below O, so that predictions change only with training."""
        W, b, transitions = (get_weights(head, name) for name in ("W", "b", "transitions"))
        places = [len(b)] * (4 * n_new)
        noise = draw_weights(len(W), len(places), scale=0.5 * len(W) ** -0.5)
        set_weights(head, "W", np.hstack([W, W[:, :1] + noise]))
        set_weights(head, "b", np.insert(b, places, b[0] - 4.0))
        transitions = np.insert(transitions, places, 0.0, axis=0)
        set_weights(head, "transitions", np.insert(transitions, places, 0.0, axis=1))


def _Head(name: str, decoder: TagDecoder) -> Head:
    traits = Traits(decoder=decoder, reads_segmenter=decoder.fits_words, check=_check)
    params = dict.fromkeys(["W", "b", "transitions"])
    attrs = {"traits": traits, "dropout_rate": 0.0}
    return Model(name, _forward, init=_init, params=params, attrs=attrs)


def _init(model: Head, X: np.ndarray, Y: None = None) -> None:
    n_tags = count_tags(0)
    set_weights(model, "W", np.zeros((X.shape[1], n_tags)))
    set_weights(model, "b", np.zeros(n_tags))
    set_weights(model, "transitions", np.zeros((n_tags + 1, n_tags + 1)))


def _check(model: Head, sizes: Sizes) -> None:
    n_tags = count_tags(sizes.n_labels)
    check_params(model, W=(sizes.width, n_tags), b=(n_tags,), transitions=(n_tags + 1, n_tags + 1))


def get_potentials(head: Model, scores: np.ndarray) -> Potentials:
    transitions = get_weights(head, "transitions") + transition_penalties(scores.shape[1])
    return Potentials(scores, transitions)


def _forward(model: Head, X: np.ndarray, is_train: bool) -> tuple[Potentials, Callable]:
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)
    scores, backprop_linear = apply_linear(model, dropout(X.copy()) if dropout.rate else X)

    def backprop(gradient: Potentials) -> np.ndarray:
        add_gradient(model, "transitions", gradient.transitions)
        return dropout(backprop_linear(gradient.scores))

    return get_potentials(model, scores), backprop
