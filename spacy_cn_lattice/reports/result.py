"""An evaluation that can show itself, as a page or in a notebook."""

import html
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from spacy.language import Language

from .. import evaluation
from ..corpus import AnyCorpus, read_corpus
from ..pipeline.runner import get_word_matcher, load_pipeline, name_pipeline
from .evaluation_tables import find_evaluation_warnings


@dataclass(frozen=True, repr=False)
class Result(evaluation.Evaluation):
    about: dict[str, Any] = field(default_factory=dict)  # what the page needs besides the figures

    def to_html(self, path: str | Path | None = None) -> str:
        """Return a page with the scores, plots and every error. With a path, also write it."""
        from .evaluation_page import write_evaluation_page

        return write_evaluation_page(Path(path) if path else None, self, **self.about)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        style = "width: 100%; height: 48em; border: 0"
        page = html.escape(self.to_html())
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def evaluate(
    nlp: Language | str | Path, corpus: AnyCorpus, *, train: AnyCorpus | None = None
) -> Result:
    """Score any pipeline by character offsets. With `train`, tell seen names from unseen."""
    seen = None if train is None else read_corpus(train)
    names = None if seen is None else {r.text[m.start : m.end] for r in seen for m in r.spans}
    records, model = list(read_corpus(corpus)), name_pipeline(nlp)
    result = evaluation.evaluate(nlp := load_pipeline(nlp), records, train_names=names)
    for warning in find_evaluation_warnings(result):
        warnings.warn(warning, stacklevel=2)
    about: dict[str, Any] = {
        "model": model,
        "data": _name(corpus, "the given texts"),
        "match_words": get_word_matcher(nlp),
    }
    if train is not None:
        about["train"] = _name(train, "the training set")
    return Result(**vars(result), about=about)


def _name(corpus: AnyCorpus, otherwise: str) -> str:
    return str(corpus) if isinstance(corpus, str | Path) else otherwise
