"""Chinese named entity recognition for spaCy: characters, a word lattice and a CRF.

Every `spacy.Language()` imports this package through its entry points, so nothing that it imports
may load numba, a dictionary or a plotting library.
"""

from .about import __version__
from .examples import make_example

__all__ = ["__version__", "make_example"]
