"""Timing a checkout of the plugin, or a command, in a process of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import psutil
import typer
from common import (
    COMMAND,
    OPTIONS,
    ROOT,
    get_path,
    get_texts,
    read_splits,
    take,
)

import spacy_cn_lattice as cn

# Speed hardly depends on how well a model has learnt.
STEPS = 300
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
}
CPUS = {"This CPU": {}, "AVX2": AVX2}
Other = Annotated[Path | None, typer.Option(help="Another checkout of the plugin, to time too.")]


@cache
def get_env(checkout: Path) -> dict[str, str]:
    """Return an environment in which Python finds the checkout's package and its entry points."""
    (info := get_path("entry points", checkout)).mkdir(exist_ok=True)
    command = [sys.executable, "setup.py", "-q", "egg_info", "--egg-base", str(info)]
    subprocess.run(command, cwd=checkout, check=True)
    return os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, (info, checkout)))}


def train_briefly(corpus: str, config: str = "default", checkout: Path = ROOT) -> Path:
    """`spacy train` is what every version of the plugin has, so all checkouts train alike."""
    if not (model := get_path("brief", corpus, config, checkout) / "model-best").exists():
        command = [sys.executable, "-m", "spacy", "train", f"configs/{config}.cfg"]
        n_steps = 1 if config in ("hmm", "crf") else OPTIONS.steps or STEPS
        command += [f"--training.{name}={n_steps}" for name in ("max_steps", "eval_frequency")]
        for split in ("train", "dev"):
            cn.write_corpus(getattr(read_splits(corpus), split), model.with_name(f"{split}.spacy"))
            command.append(f"--paths.{split}={model.with_name(split)}.spacy")
        command += ["--output", str(model.parent)]
        subprocess.run(command, cwd=checkout, env=get_env(checkout), stdout=sys.stderr, check=True)
    return model


def choose_texts(corpus: str) -> list[str]:
    return list(take(get_texts(read_splits(corpus).train), 60_000))


class Worker:
    """A tagger in a process of its own, which does a job of timed.py when it is called."""

    def __init__(self, model: object, corpus: str, checkout: Path = ROOT, **env: str) -> None:
        records = read_splits(corpus).train[: len(choose_texts(corpus))]
        (texts := get_path("texts", corpus)).write_text(json.dumps([r[:2] for r in records]))
        command = [sys.executable, str(ROOT / "benchmarks" / "timed.py"), str(model), str(texts)]
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process: Any = subprocess.Popen(command, env=get_env(checkout) | env, **pipes)
        self.load_seconds, self.memory, package = json.loads(self.process.stdout.readline())
        if Path(package).parent.parent != checkout:
            sys.exit(f"Python imported {package}, and not the package in {checkout}.")

    def __call__(self, job: str) -> Any:
        print(job, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def list_checkouts(other: Path | None) -> list[Path]:
    return [ROOT, other.resolve()] if other else [ROOT]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: int


def measure_command(*arguments: object, program: list[str] = COMMAND, **options: Any) -> Cost:
    """Memory is the peak of the sum over its processes. On Linux a shared page counts once."""
    peak, started, before = 0, time.perf_counter(), sum(os.times()[2:4])
    command = [*program, *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        while process.poll() is None:
            with suppress(psutil.Error):  # One has just ended.
                sizes = [p.memory_full_info() for p in (process, *process.children(recursive=True))]
                peak = max(peak, sum(getattr(size, "pss", size.rss) for size in sizes))
            time.sleep(0.2)
    if process.returncode:
        sys.exit(process.returncode)
    return Cost(time.perf_counter() - started, sum(os.times()[2:4]) - before, round(peak / 1e6))


def write_lines(lines: Iterable[str], path: Path) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path
