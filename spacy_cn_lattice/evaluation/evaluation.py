"""One pipeline's results on one corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from spacy.language import Language

from ..pipeline.runner import get_our_components
from ..types import Counts, Record, ScoredMention, split_outermost
from .kept import find_marked, find_unmarked, leave_out
from .mistakes import Kind, Mistake, find_mistakes
from .scores import (
    Outcome,
    ScoreBin,
    bin_scores,
    bootstrap,
    calibration_error,
    macro_average,
    threshold_curve,
)
from .timing import run_timed


@dataclass(frozen=True)
class Evaluation:
    texts: list[str]
    micro: Counts
    per_label: dict[str, Counts]
    intervals: dict[str, list[float]] | None
    # Gold mentions and how many were found, under "seen" and "unseen"; empty with no training set.
    by_novelty: dict[str, Counts]
    mistakes: list[Mistake]  # the most confident first
    bins: list[ScoreBin]
    curve: dict[float, Counts]
    threshold: float = 0.0
    speed: float = 0.0
    # If some mentions overlap: the gold and how much was found, under "outer" and "inner", and the
    # outermost predictions against the outermost gold.
    by_depth: dict[str, Counts] = field(default_factory=dict)
    outermost: Counts | None = None

    @property
    def all_spans(self) -> Counts | None:
        return self.micro if self.by_depth else None

    @property
    def macro(self) -> dict[str, float]:
        return macro_average(list(self.per_label.values()))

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
            **{f"ents_{key}": value for key, value in self.micro.prf().items()},
            "ents_per_type": {label: counts.prf() for label, counts in self.per_label.items()},
            "ents_macro": self.macro,
            "ents_interval": self.intervals,
            **{f"ents_{name}": recalls.get(name) for name in ("seen", "unseen", "outer", "inner")},
            "ents_outermost": self.outermost and self.outermost.prf(),
            "ents_all_spans": self.all_spans and self.all_spans.prf(),
            "speed": self.speed,
            "ece": self.ece,
            "n_texts": len(self.texts),
            "counts": self.micro._asdict(),
            "counts_per_type": {label: c._asdict() for label, c in self.per_label.items()},
            "errors": {kind.value: count for kind, count in self.count_kinds().items()},
            "confusion": {"labels": list(self.per_label), "matrix": self.confusion()},
        }


def evaluate(
    nlp: Language, records: Iterable[Record], *, train_names: set[str] | None = None
) -> Evaluation:
    """Run `nlp` on the records' texts and score it. Names in `train_names` count as seen."""
    records = list(records)
    texts = [record.text for record in records]
    found, speed = run_timed(nlp, texts)
    predictions = leave_out(found, find_unmarked(nlp, records))
    result = replace(score(records, predictions, train_names=train_names), speed=speed)

    ours = get_our_components(nlp)
    if ours and (threshold := getattr(ours[-1], "threshold", 0.0)):
        # The curve is for choosing a threshold, so it needs the mentions that this one drops.
        ours[-1].threshold = 0.0
        try:
            curve = score(records, find_marked(nlp, records)).curve
        finally:
            ours[-1].threshold = threshold
        result = replace(result, threshold=threshold, curve=curve)
    return result


def score(
    records: Sequence[Record],
    predictions: Iterable[Iterable[ScoredMention]],
    *,
    train_names: set[str] | None = None,
) -> Evaluation:
    """Compare each record's spans, nested too, with its predictions, by exact offsets and label."""
    n_correct, n_predicted, n_gold = Counter[str](), Counter[str](), Counter[str]()
    found: dict[str, list[bool]] = {} if train_names is None else {"seen": [], "unseen": []}
    per_text = []
    at_depth: dict[str, list[bool]] = {"outer": [], "inner": []}
    n_outermost = n_outermost_correct = 0
    outcomes: list[Outcome] = []
    mistakes: list[Mistake] = []
    for i, (record, scored) in enumerate(zip(records, predictions, strict=True)):
        gold = set(record.spans)
        record = record._replace(unknown=sorted(record.unknown))  # A caller may have made it.
        predicted = {m.mention: m for m in scored if record.judges(m.start, m.end)}
        correct = gold & predicted.keys()
        n_correct.update(mention.label for mention in correct)
        n_predicted.update(mention.label for mention in predicted)
        n_gold.update(mention.label for mention in gold)
        per_text.append(Counts(len(correct), len(predicted), len(gold)))
        at_depth["outer"] += [mention in correct for mention in record.mentions]
        at_depth["inner"] += [mention in correct for mention in record.overlapping]
        outermost, _ = split_outermost(sorted(predicted.values(), key=lambda m: -m.score))
        n_outermost += len(outermost)
        n_outermost_correct += len({m.mention for m in outermost}.intersection(record.mentions))
        outcomes += [(m.score, m.mention in gold) for m in predicted.values()]
        mistakes += find_mistakes(i, gold, predicted)
        if train_names is not None:
            for mention in gold:
                is_seen = record.text[mention.start : mention.end] in train_names
                found["seen" if is_seen else "unseen"].append(mention in correct)
    is_nested = bool(at_depth["inner"]) or n_outermost < n_predicted.total()
    flat = Counts(n_outermost_correct, n_outermost, len(at_depth["outer"]))
    return Evaluation(
        texts=[record.text for record in records],
        micro=Counts(n_correct.total(), n_predicted.total(), n_gold.total()),
        per_label={
            label: Counts(n_correct[label], n_predicted[label], n_gold[label])
            for label in sorted(n_gold | n_predicted)
        },
        intervals=bootstrap(per_text),
        by_novelty=_count_hits(found),
        mistakes=sorted(mistakes, key=lambda m: (m.score is None, -(m.score or 0.0))),
        bins=bin_scores(outcomes),
        curve=threshold_curve(outcomes, n_gold.total()),
        by_depth=_count_hits(at_depth) if is_nested else {},
        outermost=flat if is_nested else None,
    )


def _count_hits(groups: dict[str, list[bool]]) -> dict[str, Counts]:
    return {name: Counts(sum(hits), sum(hits), len(hits)) for name, hits in groups.items()}
