"""Chinese named entity recognition for spaCy: characters, a word lattice and a CRF.

Every `spacy.Language()` imports this package through its entry points, so each public name is
imported when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .about import __version__

if TYPE_CHECKING:
    from .corpus import read_corpus, write_corpus
    from .corpus.examples import make_example
    from .lexicon.wordlists import read_word_list
    from .pipeline.general import load

_MODULES = {
    "load": "pipeline.general",
    "make_example": "corpus.examples",
    "read_corpus": "corpus",
    "read_word_list": "lexicon.wordlists",
    "write_corpus": "corpus",
}
__all__ = ["__version__", "load", "make_example", "read_corpus", "read_word_list", "write_corpus"]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
