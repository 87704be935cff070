"""What the benchmarks share."""

import time
from collections.abc import Callable, Iterable, Sequence

from spacy.language import Language

from spacy_cn_lattice.examples import get_mentions
from spacy_cn_lattice.types import Record
from spacy_cn_lattice.pipeline.scorer import is_judged
from spacy_cn_lattice.types import Mention, Record


def tag(nlp: Language, records: Sequence[Record]) -> list[list[Mention]]:
    return [get_mentions(doc.ents) for doc in nlp.pipe(record.text for record in records)]


def get_f1(records: Sequence[Record], predictions: Iterable[Iterable[Mention]]) -> float:
    """Return micro F1 by exact character offsets, from 0 to 100."""
    n_right = n_all = 0
    for record, predicted in zip(records, predictions, strict=True):
        gold = Gold(record.text, record.mentions, record.unknown)
        found = {m for m in predicted if is_judged(gold, m.start, m.end)}
        n_right += len(found.intersection(record.mentions))
        n_all += len(found) + len(record.mentions)
    return 200 * n_right / n_all


def time_jobs(jobs: dict[str, Callable[[], object]], n_rounds: int = 5) -> dict[str, float]:
    """Return each job's best time. The jobs take turns, so that noise falls on all alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(n_rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best
