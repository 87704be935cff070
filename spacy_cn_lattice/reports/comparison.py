"""Models side by side: a table and two plots for each corpus."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..evaluation.comparison import ModelRuns
from .tables import Table, percent

_HEADER = ("Model", "Runs", "P", "R", "F1", "±", "Characters/s", "MB", "Training, s")


def comparison_table(corpus: str, models: Sequence[ModelRuns]) -> Table:
    def show(value: float | None, unit: float = 1, places: int = 0) -> str:
        return "-" if value is None else f"{value / unit:,.{places}f}"

    rows = [
        [
            model.name,
            str(len(model.runs)),
            *(percent(model.get_mean(key)) for key in ("ents_p", "ents_r", "ents_f")),
            percent(model.spread),
            show(model.get_mean("speed")),
            show(model.get_mean("size"), 1e6, 1),
            show(model.get_mean("train_seconds")),
        ]
        for model in models
    ]
    has_spread = any(model.spread is not None for model in models)
    note = "Means over the runs; ± is the standard deviation of F1." if has_spread else ""
    return Table(corpus, _HEADER, rows, note)


def write_comparison_page(path: Path, corpora: Mapping[str, Sequence[ModelRuns]]) -> None:
    from .page import write_page
    from .plots import bar_plot, speed_plot

    sections = []
    for corpus, models in corpora.items():
        plots = {"F1, with its standard deviation over seeds": bar_plot(models)}
        if any(model.get_mean("speed") for model in models):
            plots["F1 against speed"] = speed_plot(models)
        sections.append((comparison_table(corpus, models), plots))
    write_page(path, "comparison.html", title="Models compared", sections=sections)
