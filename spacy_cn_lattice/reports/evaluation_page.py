"""An evaluation as a page: scores, plots, and every error in its context."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from math import isnan
from pathlib import Path
from typing import Any

from ..evaluation import Evaluation
from ..evaluation.mistakes import Mistake
from ..pipeline.runner import WordMatcher
from . import plots
from .evaluation_tables import find_evaluation_warnings, format_interval, label_confusion
from .page import write_page

CONTEXT_CHARS = 20


def write_evaluation_page(
    path: Path | None,
    result: Evaluation,
    *,
    model: str,
    data: str,
    train: str | None = None,
    match_words: WordMatcher | None = None,
) -> str:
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


def _describe_mistakes(result: Evaluation, match_words: WordMatcher | None) -> list[list[Any]]:
    """Return the rows that errors.js shows, in the order of the mistakes."""
    ranks_by_text = defaultdict(list)
    for rank, mistake in enumerate(result.mistakes):
        ranks_by_text[mistake.text_index].append(rank)
    rows = {}
    for text_index, ranks in ranks_by_text.items():
        text = result.records[text_index].text
        words = sorted(word[:2] for word in match_words(text)) if match_words else []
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
