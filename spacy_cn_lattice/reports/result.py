"""An evaluation that can show itself: a page of scores, plots, and every error in its context."""

import html
import warnings
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isnan
from pathlib import Path
from typing import Any

from spacy.language import Language

from .. import evaluation
from ..corpus import AnyCorpus, read_corpus
from ..evaluation.evaluation import read_gold
from ..evaluation.mistakes import Mistake
from ..pipeline.runner import WordMatcher, get_word_matcher, load_pipeline, name_pipeline
from .evaluation_tables import find_evaluation_warnings, format_interval, label_confusion

CONTEXT_CHARS = 20


@dataclass(frozen=True, repr=False)
class EvaluationResult(evaluation.Evaluation):
    about: dict[str, Any] = field(default_factory=dict)  # what the page needs besides the figures

    def to_html(self, path: str | Path | None = None) -> str:
        """Return a page with the scores, plots and every error. With a path, also write it."""
        return write_evaluation_page(Path(path) if path else None, self, **self.about)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        style = "width: 100%; height: 48em; border: 0"
        page = html.escape(self.to_html())
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'


def evaluate(
    nlp: Language | str | Path, corpus: AnyCorpus, *, train: AnyCorpus | None = None
) -> EvaluationResult:
    """Score any pipeline by character offsets. With `train`, tell seen names from unseen."""
    return make_result(nlp, corpus, train, for_page=True)


def make_result(
    nlp: Language | str | Path, corpus: AnyCorpus, train: AnyCorpus | None, *, for_page: bool
) -> EvaluationResult:
    seen = None if train is None else read_corpus(train)
    names = None if seen is None else {r.text[m.start : m.end] for r in seen for m in r.spans}
    records, model = read_gold(corpus), name_pipeline(nlp)
    nlp = load_pipeline(nlp)
    result = evaluation.evaluate(nlp, records, train_names=names, whole_curve=for_page)
    for warning in find_evaluation_warnings(result):
        warnings.warn(warning, stacklevel=3)
    about = {"model": model, "data": _name(corpus, "the given texts")}
    if train is not None:
        about["train"] = _name(train, "the training set")
    return EvaluationResult(**vars(result), about={**about, "match_words": get_word_matcher(nlp)})


def _name(corpus: AnyCorpus, otherwise: str) -> str:
    return str(corpus) if isinstance(corpus, str | Path) else otherwise


def write_evaluation_page(
    path: Path | None,
    result: evaluation.Evaluation,
    *,
    model: str,
    data: str,
    train: str | None = None,
    match_words: WordMatcher | None = None,
) -> str:
    from . import plots
    from .page import write_page

    curve = result.curve
    return write_page(
        path,
        "evaluation.html",
        title=f"Evaluation of {model}",
        model=model,
        data=data,
        train=train,
        result=result,
        warnings=find_evaluation_warnings(result),
        intervals={key: format_interval(result, key) for key in result.intervals or ()},
        confusion=label_confusion(result),
        threshold_plot=plots.threshold_plot(curve, result.threshold) if curve else None,
        best_threshold=max(curve, key=lambda threshold: curve[threshold].f, default=None),
        calibration_plot=plots.calibration_plot(result.bins) if result.bins else None,
        errors=_describe_mistakes(result, match_words),
    )


def _describe_mistakes(
    result: evaluation.Evaluation, match_words: WordMatcher | None
) -> list[list[Any]]:
    """Return the rows that errors.js shows, in the order of the mistakes."""
    ranks_by_text = defaultdict(list)
    for rank, mistake in enumerate(result.mistakes):
        ranks_by_text[mistake.text_index].append(rank)
    rows = {}
    for text_index, ranks in ranks_by_text.items():
        text = result.records[text_index].text
        words = [word[:2] for word in match_words(text)] if match_words else []
        longest = max((end - start for start, end in words), default=0)
        for rank in ranks:
            mistake = result.mistakes[rank]
            first = bisect_left(words, (mistake.start - longest,))
            nearby = words[first : bisect_left(words, (mistake.end,))]
            touching = [(start, end) for start, end in nearby if end > mistake.start]
            rows[rank] = _describe(mistake, text, touching if match_words else None)
    return [rows[rank] for rank in range(len(rows))]


def _describe(mistake: Mistake, text: str, words: Sequence[tuple[int, int]] | None) -> list[Any]:
    """Return a list, since keys would double the page. Offsets count from the excerpt's start."""
    left = max(mistake.start - CONTEXT_CHARS, 0)
    right = mistake.end + CONTEXT_CHARS
    opening = "…" if left else ""
    excerpt = opening + text[left:right] + ("…" if right < len(text) else "")
    shift = left - len(opening)
    return [
        mistake.kind.value,
        mistake.text_index + 1,
        mistake.start,
        excerpt,
        [[start - shift, end - shift, label] for start, end, label in mistake.gold],
        [
            [start - shift, end - shift, label, None if isnan(score) else round(score, 3)]
            for start, end, label, score, _ in mistake.predicted
        ],
        None if words is None else [text[start:end] for start, end in words],
    ]
