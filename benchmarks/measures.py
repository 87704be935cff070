"""What the benchmarks share."""

import time
from collections.abc import Callable, Iterable, Sequence

from spacy.language import Language

from spacy_cn_lattice.pipeline.runner import run_pipeline
from spacy_cn_lattice.types import Counts, Mention, Record


def tag(nlp: Language, records: Sequence[Record]) -> list[list[Mention]]:
    found = run_pipeline(nlp, (record.text for record in records))
    return [[m.mention for m in mentions] for mentions in found]


def get_f1(records: Sequence[Record], predictions: Iterable[Iterable[Mention]]) -> float:
    """Return micro F1 by exact character offsets, from 0 to 100."""
    n_correct = n_predicted = 0
    for record, predicted in zip(records, predictions, strict=True):
        found = {m for m in predicted if record.judges(m.start, m.end)}
        n_correct += len(found.intersection(record.mentions))
        n_predicted += len(found)
    return 100 * Counts(n_correct, n_predicted, sum(len(r.mentions) for r in records)).f


def time_jobs(jobs: dict[str, Callable[[], object]], n_rounds: int = 5) -> dict[str, float]:
    """Return each job's best time. The jobs take turns, so that noise falls on all alike."""
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(n_rounds):
        for name, job in jobs.items():
            start = time.perf_counter()
            job()
            best[name] = min(best[name], time.perf_counter() - start)
    return best
