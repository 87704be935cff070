"""A corpus's statistics as a page: the tables, with plots of lengths and labels."""

from collections.abc import Sequence
from pathlib import Path

from ..corpus.stats import CorpusStats
from . import plots, stats_tables
from .page import write_page

N_EXAMPLES = 500


def write_stats_page(
    path: Path, stats: CorpusStats, *, corpus: str, findings: Sequence[str] = ()
) -> None:
    length_plots = {
        unit: {
            "Histogram; the last bar includes the longest 1%": plots.histogram(lengths),
            "Quartiles, with whiskers at 1% and 99%": plots.box_plot(lengths),
            "Density and median": plots.violin_plot(lengths),
        }
        for unit, lengths in stats_tables.get_lengths(stats).items()
        if any(lengths.values())
    }
    shares = {
        label: [
            split.labels[label] / max(split.labels.total(), 1) for split in stats.splits.values()
        ]
        for label in stats.labels
    }
    write_page(
        path,
        "stats.html",
        title=f"Statistics of {corpus}",
        corpus=corpus,
        warnings=[*findings, *stats_tables.find_stats_warnings(stats)],
        colours={name: plots.colour(i) for i, name in enumerate(stats.splits)},
        sizes=stats_tables.size_table(stats),
        checks=stats_tables.check_table(stats),
        labels=stats_tables.label_table(stats),
        shares=shares,
        top_share=max(map(max, shares.values()), default=1),
        lengths=stats_tables.length_table(stats),
        length_plots=length_plots,
        examples=stats_tables.example_tables(stats, limit=N_EXAMPLES),
    )
