"""One pipeline's results on one corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from spacy.language import Language

from ..corpus import AnyCorpus, read_corpus
from ..corpus.reading import read_records
from ..corpus.report import Finding
from ..errors import InputError
from ..pipeline.runner import get_our_components, with_settings
from ..pipeline.scorer import Tally, count_matches
from ..types import Counts, Mention, Record, ScoredMention, split_outermost
from .kept import find_marked, find_unmarked, leave_out
from .mistakes import Kind, Mistake, find_mistakes
from .scores import Outcome, ScoreBin, bin_scores, bootstrap, calibration_error, threshold_curve
from .timing import run_timed


@dataclass(frozen=True, repr=False)
class Evaluation:
    records: Sequence[Record]
    tally: Tally
    intervals: dict[str, list[float]] | None
    # Gold mentions and how many were found, under "seen" and "unseen"; empty with no training set.
    by_novelty: dict[str, Counts]
    mistakes: list[Mistake]  # the most confident first
    bins: list[ScoreBin]
    curve: dict[float, Counts]
    threshold: float = 0.0
    speed: float = 0.0
    unscored: Sequence[str] = ()  # kept from a base, and not labelled in the data
    # If some mentions overlap: the gold and how much was found, under "outer" and "inner", and the
    # outermost predictions against the outermost gold.
    by_depth: dict[str, Counts] = field(default_factory=dict)
    outermost: Counts | None = None

    def __repr__(self) -> str:
        figures = ", ".join(f"{key}={value:.4f}" for key, value in self.micro.prf().items())
        return f"Evaluation({figures}, n_texts={len(self.records)})"

    @property
    def micro(self) -> Counts:
        return self.tally.micro

    @property
    def per_label(self) -> dict[str, Counts]:
        return self.tally.per_label

    @property
    def macro(self) -> dict[str, float]:
        figures = [counts.prf() for counts in self.per_label.values()]
        return {key: sum(each[key] for each in figures) / max(len(figures), 1) for key in "prf"}

    @property
    def ece(self) -> float | None:
        return calibration_error(self.bins)

    def count_kinds(self) -> dict[Kind, int]:
        counts = Counter(mistake.kind for mistake in self.mistakes)
        return {kind: counts[kind] for kind in Kind}

    def confusion(self) -> list[list[int]]:
        """Count mentions by gold label (rows) and predicted label, in the order of `per_label`.

        Two more rows and columns take the mentions with no partner at the same offsets: first the
        wrong boundaries, then the missed or spurious. So a label's row adds up to its gold
        mentions, and its column to its predictions.
        """
        index = {label: i for i, label in enumerate(self.per_label)}
        matrix = [[0] * (len(index) + 2) for _ in range(len(index) + 2)]
        for i, counts in enumerate(self.per_label.values()):
            matrix[i][i] = counts.correct
        for mistake in self.mistakes:
            rows = [index[mention.label] for mention in mistake.gold]
            columns = [index[mention.label] for mention in mistake.predicted]
            if mistake.kind is Kind.WRONG_LABEL:
                matrix[rows[0]][columns[0]] += 1
                continue
            other = -2 if mistake.kind is Kind.WRONG_BOUNDARY else -1
            for row in rows:
                matrix[row][other] += 1
            for column in columns:
                matrix[other][column] += 1
        return matrix

    def metrics(self) -> dict[str, Any]:
        """Return the figures as JSON-ready data, under spaCy's keys where spaCy has one."""
        recalls = {
            name: {"r": counts.r if counts.gold else None, "gold": counts.gold}
            for name, counts in (self.by_novelty | self.by_depth).items()
        }
        return {
            **self.tally.scores(),
            "ents_macro": self.macro,
            "ents_interval": self.intervals,
            **{f"ents_{name}": recalls.get(name) for name in ("seen", "unseen", "outer", "inner")},
            "ents_outermost": self.outermost and self.outermost.prf(),
            "speed": self.speed,
            "ece": self.ece,
            "n_texts": len(self.records),
            "counts": self.micro._asdict(),
            "counts_per_type": {label: c._asdict() for label, c in self.per_label.items()},
            "errors": {kind.value: count for kind, count in self.count_kinds().items()},
            "confusion": {"labels": list(self.per_label), "matrix": self.confusion()},
        }


def evaluate(
    nlp: Language,
    records: AnyCorpus,
    *,
    train_names: set[str] | None = None,
    whole_curve: bool = True,
) -> Evaluation:
    """Run `nlp` on the records' texts and score it. Names in `train_names` count as seen.

    whole_curve: if the pipeline has a threshold, tag again to see the mentions that it drops.
    """
    gold = read_gold(records)
    found, speed = run_timed(nlp, [record.text for record in gold])
    unscored = find_unmarked(nlp, gold, found)
    if unscored:
        gold, found = [record.without(unscored) for record in gold], leave_out(found, unscored)
    result = score(gold, found, train_names=train_names)
    result = replace(result, speed=speed, unscored=sorted(unscored))

    name, last = [("", None), *get_our_components(nlp).items()][-1]
    result = replace(result, threshold=getattr(last, "threshold", 0.0))
    if not (result.threshold and whole_curve):
        return result
    found = find_marked(with_settings(nlp, {name: {"threshold": 0.0}}), gold)
    outcomes = _list_outcomes(result.records, _judge(result.records, found))
    return replace(result, curve=threshold_curve(outcomes, result.micro.gold))


def read_gold(source: AnyCorpus) -> list[Record]:
    records = read_records(corpus := read_corpus(source))
    for example in corpus.report.examples.get(Finding.UNCORRECTED, ()):
        raise InputError(
            f"{example}, so a score on it would compare a model with itself. Correct its marks "
            "first. If you have checked them and all are right, convert it to a .spacy file."
        )
    return records


def score(
    records: Sequence[Record],
    predictions: Iterable[Iterable[ScoredMention]],
    *,
    train_names: set[str] | None = None,
) -> Evaluation:
    """Compare each record's spans, nested too, with its predictions, by exact offsets and label."""
    # A caller may have made the records.
    records = [r._replace(unknown=sorted(r.unknown)) if r.unknown else r for r in records]
    judged = _judge(records, predictions)
    outcomes = _list_outcomes(records, judged)
    tally = count_matches(records, judged)
    found: dict[str, list[bool]] = {} if train_names is None else {"seen": [], "unseen": []}
    at_depth: dict[str, list[bool]] = {"outer": [], "inner": []}
    outermost: list[list[Mention]] = []
    mistakes: list[Mistake] = []
    for i, (record, predicted) in enumerate(zip(records, judged, strict=True)):
        gold = set(record.spans)
        at_depth["outer"] += [mention in predicted for mention in record.mentions]
        at_depth["inner"] += [mention in predicted for mention in record.overlapping]
        outermost.append(_find_outermost(predicted))
        if gold != predicted.keys():
            mistakes += find_mistakes(i, gold, predicted)
        if train_names is not None:
            for mention in gold:
                is_seen = record.text[mention.start : mention.end] in train_names
                found["seen" if is_seen else "unseen"].append(mention in predicted)
    is_nested = bool(at_depth["inner"]) or sum(map(len, outermost)) < tally.micro.predicted
    flat = (record._replace(overlapping=()) for record in records)
    return Evaluation(
        records,
        tally,
        intervals=bootstrap(tally.per_text),
        by_novelty=_count_hits(found),
        mistakes=sorted(mistakes, key=lambda m: (m.score is None, -(m.score or 0.0))),
        bins=bin_scores(outcomes),
        curve=threshold_curve(outcomes, tally.micro.gold),
        by_depth=_count_hits(at_depth) if is_nested else {},
        outermost=count_matches(flat, outermost).micro if is_nested else None,
    )


def _judge(
    records: Sequence[Record], predictions: Iterable[Iterable[ScoredMention]]
) -> list[dict[Mention, ScoredMention]]:
    """Leave out the predictions that are neither right nor wrong."""
    return [
        {m.mention: m for m in scored if record.judges(m.start, m.end)}
        for record, scored in zip(records, predictions, strict=True)
    ]


def _list_outcomes(
    records: Sequence[Record], judged: Sequence[dict[Mention, ScoredMention]]
) -> list[Outcome]:
    golds = ({*record.mentions, *record.overlapping} for record in records)
    pairs = zip(golds, judged, strict=True)
    return [(m.score, key in gold) for gold, predicted in pairs for key, m in predicted.items()]


def _find_outermost(predicted: dict[Mention, ScoredMention]) -> list[Mention]:
    if all(a.end <= b.start for a, b in pairwise(predicted)):
        return list(predicted)
    return split_outermost(sorted(predicted, key=lambda m: -predicted[m].score))[0]


def _count_hits(groups: dict[str, list[bool]]) -> dict[str, Counts]:
    return {name: Counts(sum(hits), sum(hits), len(hits)) for name, hits in groups.items()}
