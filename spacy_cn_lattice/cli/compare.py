"""`cn-lattice compare`: trained runs side by side."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from ..evaluation.comparison import ModelRuns, find_metrics, read_models
from ..reports.comparison import comparison_table, write_comparison_page
from ..reports.tables import format_tables
from ..textio.files import check_outputs, write_text
from .app import app, echo


@app.command("compare")
def compare_command(
    metrics: Annotated[list[Path], Argument(help="Metrics files, or folders of them.")],
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page with the tables and plots.")
    ] = None,
    chart: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write one corpus's F1 against speed as SVG."),
    ] = None,
) -> None:
    """Compare runs. Those that differ only in their seed share a row."""
    files = find_metrics(metrics)
    check_outputs([html, chart], inputs=files)
    corpora = read_models(files)
    if chart:
        _write_chart(chart, corpora)
    echo(format_tables(comparison_table(*item) for item in corpora.items()))
    if html:
        write_comparison_page(html, corpora)
    for path in filter(None, (html, chart)):
        echo(f"Wrote {path}")


def _write_chart(path: Path, corpora: dict[str, list[ModelRuns]]) -> None:
    from ..reports.plots import speed_plot

    models, *others = corpora.values()
    if others or not any(model.get_mean("speed") for model in models):
        raise InputError("--chart draws one corpus, and needs a speed. Give only such metrics.")
    # A page that shows the file may have a dark background.
    svg = str(speed_plot(models)).replace("<svg ", '<svg style="background: white" ', 1)
    write_text(path, svg)
