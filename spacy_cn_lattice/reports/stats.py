"""A corpus's statistics as tables, and as a page that adds plots of lengths and labels."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ..corpus.stats import Conflict, CorpusStats, Cut, SplitStats
from ..textio.lines import printable
from .tables import Table, shorten

_CONTEXT_CHARS = 8
N_EXAMPLES = 500  # on the page


def stats_tables(stats: CorpusStats, *, limit: int = 10) -> list[Table]:
    """`limit` is the most rows in a table of examples."""
    counts = [split.labels for split in stats.splits.values()]
    labels = [[label, *(_share(c[label], c.total()) for c in counts)] for label in stats.labels]
    return [
        _size_table(stats),
        Table("Labels", ["", *stats.splits], labels),
        _length_table(stats),
        _check_table(stats),
        _conflict_table("Names with several labels", "The rarest label", stats.conflicts, limit),
        _conflict_table(
            "Names that are also left unlabelled", "Unlabelled", stats.omissions, limit
        ),
        _cut_table(stats, limit),
    ]


def _size_table(stats: CorpusStats) -> Table:
    measures: dict[str, Callable[[SplitStats], int]] = {
        "Texts": lambda split: len(split.text_lengths),
        "Sentences": lambda split: len(split.sentence_lengths),
        "Characters": lambda split: sum(split.text_lengths),
        "Entities": lambda split: split.names.total(),
        "Distinct names": lambda split: len(split.names),
        "Texts with no entity": lambda split: split.n_texts_without_entities,
        "Characters not annotated": lambda split: split.n_unknown_chars,
    }
    rows = [
        [name, *(f"{measure(split):,}" for split in stats.splits.values())]
        for name, measure in measures.items()
    ]
    return Table("Sizes", ["", *stats.splits], rows)


def get_lengths(stats: CorpusStats) -> dict[str, dict[str, list[int]]]:
    """Return the lengths of texts, sentences and entities, each by split."""
    lengths = {
        "Text": {name: split.text_lengths for name, split in stats.splits.items()},
        "Sentence": {name: split.sentence_lengths for name, split in stats.splits.items()},
        "Entity": {name: split.entity_lengths for name, split in stats.splits.items()},
    }
    if lengths["Text"] == lengths["Sentence"]:
        del lengths["Text"]
    return lengths


def _length_table(stats: CorpusStats) -> Table:
    rows = []
    for unit, by_split in get_lengths(stats).items():
        for name, lengths in by_split.items():
            if lengths:
                quantiles = np.quantile(lengths, [0, 0.5, 0.95, 1], method="inverted_cdf")
                figures = f"{np.mean(lengths):,.1f}", *map("{:,}".format, quantiles)
                rows.append([unit, name, *figures])
    header = ["", "Split", "Mean", "Min", "Median", "95%", "Max"]
    return Table("Lengths in characters", header, rows, text_columns=(0, 1))


def _check_table(stats: CorpusStats) -> Table:
    splits = stats.splits.values()

    def of_entities(part: Counter[str] | Counter[Cut] | None, split: SplitStats) -> str:
        return "-" if part is None else _share(part.total(), split.names.total())

    def of_texts(count: int | None, split: SplitStats) -> str:
        return "-" if count is None else _share(count, len(split.text_lengths))

    rows = [
        ["Entities unseen in train", *(of_entities(s.unseen, s) for s in splits)],
        ["Entities in the lexicon", *(of_entities(s.in_lexicon, s) for s in splits)],
        ["Entities that jieba would cut", *(of_entities(s.cut, s) for s in splits)],
        [
            "Names with several labels",
            *(_share(s.n_conflicting_names, len(s.names)) for s in splits),
        ],
        ["Repeated texts", *(of_texts(s.n_repeated_texts, s) for s in splits)],
    ]
    if any(split.n_inner for split in splits):
        shares = [_share(s.n_inner, s.names.total()) for s in splits]
        rows.insert(0, ["Entities inside another", *shares])
    if len(splits) > 1:
        rows += [
            [f"Texts also in {other}", *(of_texts(s.shared.get(other), s) for s in splits)]
            for other in stats.splits
        ]
    hint = "For unseen entities, give two splits, one with a name that starts with train."
    note = "" if any(split.train for split in splits) else hint
    return Table("Checks", ["", *stats.splits], rows, note)


def find_stats_warnings(stats: CorpusStats) -> list[str]:
    warnings = []
    for name, split in stats.splits.items():
        if not split.text_lengths:
            warnings.append(f"{name} has no texts.")
        elif not split.names:
            warnings.append(f"{name} has no entities.")
        if not split.train:
            continue
        if strangers := sorted(split.labels.keys() - stats.splits[split.train].labels.keys()):
            warnings.append(f"{name} has labels that {split.train} lacks: {', '.join(strangers)}.")
        if n_shared := split.shared[split.train]:
            warnings.append(
                f"{name} shares {n_shared:,} of its {len(split.text_lengths):,} texts with "
                f"{split.train}, which flatters its scores."
            )
    return [printable(warning) for warning in warnings]


def _conflict_table(title: str, heading: str, conflicts: Sequence[Conflict], limit: int) -> Table:
    rows = []
    for name, counts, (split, text_index, text, start) in conflicts[:limit]:
        end = start + len(name)
        before = text[max(start - _CONTEXT_CHARS, 0) : start]
        after = text[end : end + _CONTEXT_CHARS]
        labels = ", ".join(f"{label or 'unlabelled'} {n:,}" for label, n in counts.most_common())
        context = f"{before}[{shorten(name)}]{after}"
        rows.append([shorten(name), labels, f"{split}, text {text_index + 1}", context])
    header = ["Name", "Labels, in all splits", f"{heading} in", "Context"]
    return Table(title, header, rows, _more(len(conflicts), limit), text_columns=range(4))


def _cut_table(stats: CorpusStats, limit: int) -> Table:
    cuts = sum((split.cut for split in stats.splits.values()), Counter[Cut]())
    rows = [
        [shorten(name), shorten(" / ".join(words), 60), f"{count:,}"]
        for (name, words), count in cuts.most_common(limit)
    ]
    header = ["Name", "jieba's words", "Times"]
    return Table("Names that jieba would cut", header, rows, _more(len(cuts), limit), (0, 1))


def _more(total: int, limit: int) -> str:
    return f"The first {limit:,} of {total:,}." if total > limit else ""


def _share(count: int, total: int) -> str:
    return f"{count:,} ({count / total:.1%})" if count else "0"


def write_stats_page(
    path: Path, stats: CorpusStats, *, corpus: str, findings: Sequence[str] = ()
) -> None:
    from . import plots
    from .page import write_page

    sizes, labels, length_table, checks, *examples = stats_tables(stats, limit=N_EXAMPLES)
    length_plots = {
        unit: {
            "Histogram; the last bar includes the longest 1%": plots.histogram(lengths),
            "Quartiles, with whiskers at 1% and 99%": plots.box_plot(lengths),
            "Density and median": plots.violin_plot(lengths),
        }
        for unit, lengths in get_lengths(stats).items()
        if any(lengths.values())
    }
    counts = [split.labels for split in stats.splits.values()]
    shares = {label: [c[label] / max(c.total(), 1) for c in counts] for label in stats.labels}
    write_page(
        path,
        "stats.html",
        title=f"Statistics of {corpus}",
        corpus=corpus,
        warnings=[*findings, *find_stats_warnings(stats)],
        colours={name: plots.colour(i) for i, name in enumerate(stats.splits)},
        sizes=sizes,
        checks=checks,
        labels=labels,
        shares=shares,
        top_share=max(map(max, shares.values()), default=1),
        lengths=length_table,
        length_plots=length_plots,
        examples=examples,
    )
