"""Features that give a character its place in words, but not the words themselves."""

from collections.abc import Callable

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...lexicon.lattice import Lattice, mark_sets
from ..features.embed import Embed
from ..traits import Traits
from ..types import Feature, ModelInput


@registry.architectures("spacy-cn-lattice.Softword.v1")
def Softword(*, width: int = 16) -> Feature:
    """Embed whether each character begins, continues, ends or is a word of the segmenter."""
    return Embed("softword", _get_positions, width, 1, 0, 0.0, reads_segmenter=True)


@registry.architectures("spacy-cn-lattice.ExSoftword.v1")
def ExSoftword() -> Feature:
    """Five flags: whether any word of the lattice has the character as B, M, E or S, or none."""
    return Model("exsoftword", _flag, attrs={"traits": Traits(reads_lexicon=True)})


def _get_positions(lattice: Lattice) -> np.ndarray:
    return 2 * lattice.edges[:-1].astype(np.int64) + lattice.edges[1:]


def _flag(model: Feature, inputs: ModelInput, is_train: bool) -> tuple[np.ndarray, Callable]:
    lattice = inputs.lattice
    starts, ends, _ = lattice.matches
    flags = np.zeros((len(lattice.codes), 5), np.float32)
    mark_sets(starts, ends, np.zeros_like(starts), flags)
    flags[:, 4] = ~flags.any(axis=1)
    return flags, lambda dY: None
