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
    from .documents.entities import Entity
    from .lexicon.wordlists import read_word_list
    from .mining.expansion import expand
    from .pipeline.entities import list_entities
    from .pipeline.ready import load
    from .recipes.package import package
    from .recipes.suggest import suggest
    from .recipes.train import train
    from .reports.result import evaluate

_MODULES = {
    "Entity": "documents.entities",
    "evaluate": "reports.result",
    "expand": "mining.expansion",
    "list_entities": "pipeline.entities",
    "load": "pipeline.ready",
    "make_example": "corpus.examples",
    "package": "recipes.package",
    "read_corpus": "corpus",
    "read_word_list": "lexicon.wordlists",
    "suggest": "recipes.suggest",
    "train": "recipes.train",
    "write_corpus": "corpus",
}
__all__ = ["__version__", *_MODULES]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
