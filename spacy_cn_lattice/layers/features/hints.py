"""The feature through which added words suggest their labels."""

from collections.abc import Callable

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...lexicon.lattice import mark_sets
from ..ops import (
    add_weighted,
    check_params,
    draw_weights,
    get_blank,
    get_gradient,
    get_weights,
    set_weights,
)
from ..traits import Sizes, Traits
from ..types import Feature, ModelInput
from .embed import EMBEDDING_SCALE

# Hints are rare, so at a weight of 1 they are learnt slowly and drown in the training noise.
_WEIGHT = 4.0


@registry.architectures("spacy-cn-lattice.LabelHints.v1")
def LabelHints(*, width: int = 32) -> Feature:
    """Embed the set of (label, B/M/E/S) pairs that added words give each character.

    The first four rows are for words added with no label. `training.augment` makes up the lists
    that teach the model how far to trust these.
    """
    traits = Traits(
        reads_lexicon=True,
        add_labels=_add_labels,
        remove_label=_remove_label,
        check=_check,
        width=width,
        takes_threads=True,
    )
    return Model(
        "label_hints",
        _forward,
        init=_init,
        dims={"nO": width},
        params={"E": None},
        attrs={"traits": traits},
    )


def _init(model: Feature, X: ModelInput, Y: None = None) -> None:
    set_weights(model, "E", draw_weights(4, model.get_dim("nO"), scale=EMBEDDING_SCALE))


def _add_labels(model: Feature, n_new: int) -> None:
    new = draw_weights(4 * n_new, model.get_dim("nO"), scale=EMBEDDING_SCALE)
    set_weights(model, "E", np.vstack([get_weights(model, "E"), new]))


def _remove_label(model: Feature, label: int) -> None:
    rows = np.s_[4 * (label + 1) : 4 * (label + 2)]
    set_weights(model, "E", np.delete(get_weights(model, "E"), rows, axis=0))


def _check(model: Feature, sizes: Sizes) -> None:
    check_params(model, E=(4 * (1 + sizes.n_labels), model.get_dim("nO")))


def _forward(model: Feature, inputs: ModelInput, is_train: bool) -> tuple[np.ndarray, Callable]:
    E, lattice = get_weights(model, "E"), inputs.lattice
    if not lattice.added:
        return get_blank(len(lattice.codes), E.shape[1]), lambda dY: None
    Y = np.zeros((len(lattice.codes), E.shape[1]), np.float32)
    hints = [
        (start, end, label + 1)
        for start, end, edit in lattice.added
        for label in edit.labels or (-1,)
    ]
    starts, ends, labels = np.array(hints).T.copy()
    flags = np.zeros((len(Y), len(E)), bool)
    mark_sets(starts, ends, labels, flags)
    chars, rows = np.divmod(np.flatnonzero(flags), len(E))
    weights = np.full(len(rows), _WEIGHT, np.float32)
    add_weighted(Y, chars, E, rows, weights)

    def backprop(dY: np.ndarray) -> None:
        add_weighted(get_gradient(model, "E"), rows, dY, chars, weights)

    return Y, backprop
