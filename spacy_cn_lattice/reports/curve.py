"""A learning curve as tables and as a page."""

from pathlib import Path

from ..evaluation.curve import Curve
from .evaluation_tables import format_interval
from .tables import Table, percent


def curve_tables(curve: Curve) -> list[Table]:
    sizes = [
        [
            f"{point.n_texts:,}",
            *map(percent, point.result.micro.prf().values()),
            format_interval(point.result, "f"),
            f"{percent(min(point.per_fold))} to {percent(max(point.per_fold))}",
        ]
        for point in curve.points
    ]
    labels = []
    for label, counts in curve.points[-1].result.per_label.items():
        f1 = [c.f if (c := point.result.per_label.get(label)) else 0.0 for point in curve.points]
        gain = 100 * (f1[-1] - f1[-2])
        labels.append([label, f"{counts.gold:,}", *map(percent, f1), f"{gain:+.2f}"])
    return [
        Table(
            "Scores by size",
            ["Labelled texts", "Precision", "Recall", "F1", "F1, 95% interval", "F1 of the folds"],
            sizes,
            "Each row scores every labelled text, by a model that did not learn from it.",
        ),
        Table(
            "F1 by label",
            ["Label", "Gold", *(f"{point.n_texts:,} texts" for point in curve.points), "Last gain"],
            labels,
            "More examples help most where the last gain is large. It is noisy for a rare label.",
        ),
    ]


def write_curve_page(path: Path, curve: Curve, *, corpus: str, model: str) -> None:
    from .page import write_page
    from .plots import learning_plot

    write_page(
        path,
        "curve.html",
        title=f"Learning curve of {model} on {corpus}",
        model=model,
        corpus=corpus,
        curve=curve,
        interval=format_interval(curve.points[-1].result, "f"),
        plot=learning_plot(curve.points),
        tables=curve_tables(curve),
    )
