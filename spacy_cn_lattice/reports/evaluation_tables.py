"""An evaluation as tables."""

from collections.abc import Iterable
from typing import NamedTuple

from ..evaluation import Evaluation
from ..textio.lines import printable
from ..types import Counts, Mention, ScoredMention
from .tables import Table, percent, shorten

N_SHOWN_MISTAKES = 10
# Below these the interval itself is not to be trusted: a few texts, all right, give it no width.
MIN_TEXTS, MIN_ENTITIES = 30, 100
MAX_WIDTH = 0.1


class Confusion(NamedTuple):
    header: list[str]
    rows: list[tuple[str, list[tuple[int, bool]]]]  # a name, then (count, is correct) by column


def evaluation_tables(result: Evaluation) -> list[Table]:
    kinds = [[kind.caption, f"{count:,}"] for kind, count in result.count_kinds().items()]
    header, rows = label_confusion(result)
    confusion = [[name, *(f"{n:,}" if n else "·" for n, _ in cells)] for name, cells in rows]
    return [
        _score_table(result),
        _summary_table(result),
        Table("Errors", ["Kind", "Count"], kinds),
        Table("Confusion matrix", header, confusion),
        _mistake_table(result),
    ]


def _score_table(result: Evaluation) -> Table:
    def row(name: str, counts: Counts) -> list[str]:
        figures = map(percent, counts.prf().values())
        return [name, *figures, f"{counts.gold:,}", f"{counts.predicted:,}"]

    rows = [row(label, counts) for label, counts in result.per_label.items()]
    rows.append(row("micro average", result.micro))
    rows.append(["macro average", *map(percent, result.macro.values()), "", ""])
    if result.outermost:
        rows.append(row("outermost only", result.outermost))
    return Table("Scores", ["Label", "Precision", "Recall", "F1", "Gold", "Predicted"], rows)


def label_confusion(result: Evaluation) -> Confusion:
    """Name the rows and columns, and drop the empty ones of labels that only one side uses."""
    matrix = result.confusion()
    labels = list(enumerate(result.per_label.items()))
    rows = {i: label for i, (label, counts) in labels if counts.gold}
    columns = {i: label for i, (label, counts) in labels if counts.predicted}
    rows |= {-2: "(wrong boundary)", -1: "(spurious)"}
    columns |= {-2: "(wrong boundary)", -1: "(missed)"}
    cells = [(name, [(matrix[i][j], i == j) for j in columns]) for i, name in rows.items()]
    return Confusion(["Gold \\ predicted", *columns.values()], cells if labels else [])


def format_interval(result: Evaluation, key: str) -> str:
    return " to ".join(map(percent, result.intervals[key])) if result.intervals else "-"


def find_evaluation_warnings(result: Evaluation) -> list[str]:
    """Explain what the set-up does to the scores, and say nothing of the model's quality."""
    if not result.micro.gold:
        return ["The data has no gold entities, so every score is 0. Give an annotated file."]
    if not result.micro.predicted:
        return ["The pipeline found no entities. Check that it has a trained NER component."]
    warnings = []
    foreign = [printable(label) for label, counts in result.per_label.items() if not counts.gold]
    if foreign:
        warnings.append(
            f"The pipeline predicts labels that the data never uses: {', '.join(foreign)}. They "
            "all count as errors; if the data names them differently, rename its labels."
        )
    if doubt := _doubt_size(result):
        warnings.append(doubt)
    elif result.micro.f == 1:
        warnings.append(
            "Not one entity differs. If the data is this pipeline's own output, or it was trained "
            "on it, the score says nothing. Give texts that were labelled apart from it."
        )
    return warnings


def _doubt_size(result: Evaluation) -> str | None:
    """Say why the data is too small to trust, if it is."""
    n_texts, n_gold = len(result.records), result.micro.gold
    low, high = result.intervals["f"] if result.intervals else (0.0, 1.0)
    is_few = n_texts < MIN_TEXTS or n_gold < MIN_ENTITIES
    if not is_few and high - low <= MAX_WIDTH:
        return None
    doubt = f"the true F1 may be anywhere from {100 * low:.0f} to {100 * high:.0f}"
    if high - low <= MAX_WIDTH or not result.intervals:
        doubt = "other texts may give a very different F1"
    return (
        f"The data is too small to trust (texts: {n_texts:,}, entities: {n_gold:,}): {doubt}. "
        "Label more, or cross-validate with a project's `curve` workflow, which scores every "
        "labelled text."
    )


def _summary_table(result: Evaluation) -> Table:
    rows = [
        [f"{name}, 95% interval", format_interval(result, key)]
        for name, key in [("Precision", "p"), ("Recall", "r"), ("F1", "f")]
    ]
    for name, counts in (result.by_novelty | result.by_depth).items():
        recall = percent(counts.r if counts.gold else None)
        rows.append([f"Recall on {name} names ({counts.gold:,})", recall])
    if result.ece is not None:
        rows.append(["Calibration error", f"{result.ece:.4f}"])
    rows.append(["Texts", f"{len(result.records):,}"])
    rows.append(["Characters a second", f"{result.speed:,.0f}"])
    return Table("Summary", ["Measure", "Value"], rows)


def _mistake_table(result: Evaluation) -> Table:
    has_scores = bool(result.bins)
    rows = []
    for mistake in result.mistakes[:N_SHOWN_MISTAKES]:
        text = result.records[mistake.text_index].text
        row = [str(mistake.text_index + 1), mistake.kind.caption]
        row += [_quote(text, mistake.gold), _quote(text, mistake.predicted)]
        if has_scores:
            row.append("-" if mistake.score is None else f"{mistake.score:.3f}")
        rows.append(row)
    return Table(
        "Most confident errors (often wrong gold)" if has_scores else "First errors",
        ["Text", "Kind", "Gold", "Predicted", *(["Score"] if has_scores else [])],
        rows,
        text_columns=(1, 2, 3),
    )


def _quote(text: str, mentions: Iterable[Mention | ScoredMention]) -> str:
    quoted = " + ".join(f"{shorten(text[m.start : m.end])}/{m.label}" for m in mentions)
    return shorten(quoted, 80) or "-"
