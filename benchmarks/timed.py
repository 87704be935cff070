"""One tagger in a process of its own, for speed.py. It times each job that it is told to.

It may run under another checkout of the plugin, so it uses only spaCy until asked for more.
"""

import cProfile
import gc
import json
import pstats
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import psutil
import spacy
from spacy.training.batchers import minibatch_by_words
from thinc.api import NumpyOps

Jobs = dict[str, Callable[[], object]]
_STEP_CHARS = 1400


def load_ready(name: str) -> Any:
    from spacy_cn_lattice import load

    return load() if name == "general" else load(name)


def make_jobs(model: str, records: list[Any]) -> Jobs:
    texts = [text for text, _ in records]
    if model == "LAC" or model.endswith(".crfsuite"):
        from baselines import FeatureCRF, load_lac

        tag = load_lac() if model == "LAC" else FeatureCRF([], Path(model))
        return {"each": lambda: [tag(text) for text in texts]}
    nlp: Any = spacy.load(model) if Path(model).is_absolute() else load_ready(model)
    nlp("林知远毕业于江城理工大学。")

    def find(_: object = None) -> object:
        return list(nlp.get_pipe("cn_lattice_ner").find_mentions(texts))

    @cache
    def prepare_steps() -> tuple[list[Any], Any]:
        from spacy_cn_lattice import make_example

        examples = [make_example(nlp, text, mentions) for text, mentions in records]
        return list(minibatch_by_words(examples, _STEP_CHARS)), nlp.resume_training()

    def train(noise: float) -> None:
        batches, optimizer = prepare_steps()
        nlp.get_pipe("cn_lattice_ner").augmenter.adversarial_noise = noise
        for batch in batches:
            nlp.update(batch, sgd=optimizer, drop=0.1)

    def pipe_tuned() -> object:
        """Thinc's own BLAS has only plain kernels for a processor that it does not know."""
        for layer in (layer for _, pipe in nlp.pipeline for layer in pipe.model.walk()):
            layer.ops = NumpyOps(use_blis=False)
        return list(nlp.pipe(texts, batch_size=256))

    return {
        "nlp.pipe, tuned": pipe_tuned,
        **{f"nlp.update {noise}": partial(train, noise) for noise in (0.0, 0.2)},
        "nlp.pipe": lambda: list(nlp.pipe(texts)),
        "nlp": lambda: [nlp(text) for text in texts],
        "find_mentions": find,
        "two threads": lambda: list(ThreadPoolExecutor(2).map(find, range(4))),
    }


def profile(job: Callable[[], object]) -> dict[str, float]:
    """Return the share of the time that each of the costliest functions takes itself."""
    with cProfile.Profile() as profiler:
        job()
    stats: Any = pstats.Stats(profiler)
    times = sorted(((row[2], Path(key[0]).name, key[2]) for key, row in stats.stats.items()))
    return {f"{file} {name}": own / stats.total_tt for own, file, name in times[:-9:-1]}


def main(model: str, path: str) -> None:
    records = json.loads(Path(path).read_text("utf-8"))
    memory, start = psutil.Process().memory_info().rss, time.perf_counter()
    jobs = make_jobs(model, records)
    loading = [time.perf_counter() - start, psutil.Process().memory_info().rss - memory]
    print(json.dumps([*loading, sys.modules["spacy_cn_lattice"].__file__]), flush=True)
    for name in map(str.strip, sys.stdin):
        if name.startswith("profile "):
            print(json.dumps(profile(jobs[name.removeprefix("profile ")])), flush=True)
        else:
            clock = time.perf_counter if "threads" in name else time.process_time
            gc.collect()  # Or one job would pay for the garbage of those before it.
            start = clock()
            jobs[name]()
            print(clock() - start, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
