"""The feature through which the lexicon's names, and codes of a known form, tell their kinds."""

from collections.abc import Callable

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...errors import check_share
from ...kernels.compiled import lean_kernel, vector_helper
from ...lexicon.lattice import find_place
from ...lexicon.patterns import KINDS, match_patterns
from ...lexicon.table import N_NAME_KINDS
from ..ops import add_row, check_params, draw_weights, get_gradient, get_weights, set_weights
from ..passes import PASS
from ..settings import Setting
from ..traits import Sizes, Traits
from ..types import Feature, ModelInput
from .embed import EMBEDDING_SCALE

# A match has 2 characters at most, or 3, or more; or it lies inside a longer one.
_N_SIZES = 4
_N_ROWS = (N_NAME_KINDS + len(KINDS)) * _N_SIZES * 4
_WEIGHT = 2.0
_A, _Z = ord("a"), ord("z")


@registry.architectures("spacy-cn-lattice.KnownNames.v1")
def KnownNames(*, width: int = 32, dropout: float = 0.15) -> Feature:
    """Embed the kind, the size and the B/M/E/S place of each name or code that covers a character.

    dropout: the share of them that training hides, so that the model finds unlisted ones too.
    """
    check_share("The dropout of KnownNames", dropout)
    traits = Traits(
        reads_lexicon=True, reads_names=True, check=_check, width=width, takes_threads=True
    )
    return Model(
        "known_names",
        _forward,
        init=_init,
        dims={"nO": width},
        params={"E": None},
        attrs={"traits": traits, "hiding_rate": Setting(dropout)},
    )


def _init(model: Feature, X: ModelInput, Y: None = None) -> None:
    """The rows of a kind start alike, so that what is learnt of one size holds for the others."""
    width = model.get_dim("nO")
    rows = draw_weights(_N_ROWS // _N_SIZES, width, scale=EMBEDDING_SCALE).reshape(-1, 1, 4, width)
    trust = np.array([0.5, 0.8, 1.0, 0.2])[:, None, None]
    set_weights(model, "E", (rows * trust).reshape(_N_ROWS, width))


def _check(model: Feature, sizes: Sizes) -> None:
    check_params(model, E=(_N_ROWS, model.get_dim("nO")))


def _forward(model: Feature, inputs: ModelInput, is_train: bool) -> tuple[np.ndarray, Callable]:
    E, lattice = get_weights(model, "E"), inputs.lattice
    starts, ends, names = lattice.names
    kinds = lattice.lexicon.name_kinds.take(names)
    if found := match_patterns(lattice.codes, lattice.offsets):
        firsts, lasts, numbers = np.array(found).T
        starts, ends = np.append(starts, firsts), np.append(ends, lasts)
        order = np.lexsort((ends, starts))
        starts, ends = starts[order], ends[order]
        kinds = np.append(kinds, 1 << (N_NAME_KINDS + numbers))[order]
    if is_train:
        is_shown = PASS.random.random(len(starts)) >= model.attrs["hiding_rate"].value
        starts, ends, kinds = starts[is_shown], ends[is_shown], kinds[is_shown]
    matches = lattice.codes, lattice.offsets, starts, ends, kinds
    Y = np.zeros((len(lattice.codes), E.shape[1]), np.float32)
    _add_rows(Y, E, *matches, False)

    def backprop(dY: np.ndarray) -> None:
        _add_rows(get_gradient(model, "E"), dY, *matches, True)

    return Y, backprop


@lean_kernel
def _add_rows(
    Y: np.ndarray,
    X: np.ndarray,
    codes: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    kinds: np.ndarray,
    is_backward: bool,
) -> None:
    """Add each match's rows to its characters, or the reverse. `kinds` has a bit for each kind."""
    reach = sequence = 0
    for k in range(len(starts)):
        start, end = starts[k], ends[k]
        while offsets[sequence + 1] <= start:
            sequence += 1
        if (start > offsets[sequence] and _joins(codes, start)) or (
            end < offsets[sequence + 1] and _joins(codes, end)
        ):
            continue
        is_inside = end <= reach or (k + 1 < len(starts) and starts[k + 1] == start)
        size = _N_SIZES - 1 if is_inside else min(max(end - start - 2, 0), _N_SIZES - 2)
        reach, bits, first = max(reach, end), kinds[k], 4 * size
        while bits > 0:
            for i in range(start, end if bits & 1 else start):
                row = first + find_place(i, start, end)
                add_row(Y, row if is_backward else i, X, i if is_backward else row, _WEIGHT)
            bits, first = bits >> 1, first + 4 * _N_SIZES


@vector_helper
def _joins(codes: np.ndarray, i: int) -> bool:
    """Tell whether an offset lies between two Latin letters, as the end of Meta in metal does."""
    return _A <= codes[i - 1] <= _Z and _A <= codes[i] <= _Z
