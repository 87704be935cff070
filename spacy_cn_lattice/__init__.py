"""Chinese named entity recognition for spaCy: characters, a word lattice and a CRF.

Every `spacy.Language()` imports this package through its entry points, so nothing that it imports
may load numba, a dictionary or a plotting library.
"""

from typing import TYPE_CHECKING, Any

from .about import __version__
from .examples import make_example

if TYPE_CHECKING:
    from spacy.language import Language

__all__ = ["__version__", "load", "make_example"]


def load(*, config: dict[str, Any] | None = None) -> "Language":
    """Return a new copy of the general pipeline. `config` changes settings, as in `spacy.load`."""
    from .pipeline.general import load_general

    return load_general(config)
