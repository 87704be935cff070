"""Runs side by side, from their metrics files."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from typing import Any

from ..errors import InputError

# Runs that differ in these alone are one model.
_NOT_THE_MODEL = ("seed", "run", "package", "version")
_SCORES = ("ents_p", "ents_r", "ents_f")
_COSTS = ("speed", "size", "train_seconds")


@dataclass(frozen=True)
class ModelRuns:
    name: str
    runs: Sequence[dict[str, Any]]

    def get_mean(self, key: str) -> float | None:
        values = [run[key] for run in self.runs if run.get(key) is not None]
        return mean(values) if values else None

    @property
    def f1(self) -> float:
        return self.get_mean("ents_f") or 0.0

    @property
    def spread(self) -> float | None:
        """The standard deviation of F1 over the seeds."""
        return stdev(run["ents_f"] or 0.0 for run in self.runs) if len(self.runs) > 1 else None


def find_metrics(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the JSON files under it. A file named twice counts once."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = sorted(path.rglob("*.json")) if path.is_dir() else [path]
        if not found or not path.exists():
            raise InputError(
                f"There are no metrics at {path}. Give files such as metrics/*/*.json."
            )
        files |= {file.resolve(): file for file in found}
    return list(files.values())


def read_models(files: Iterable[Path]) -> dict[str, list[ModelRuns]]:
    """Return each corpus's models, best first. A model takes the shortest of its files' names."""
    groups: dict[tuple[str, str], dict[Path, dict[str, Any]]] = defaultdict(dict)
    for path in files:
        if (metrics := _read(path)) is None:
            continue
        variables = metrics.get("vars") or {}
        kept = {k: v for k, v in variables.items() if k not in _NOT_THE_MODEL and v is not None}
        key = json.dumps(kept, sort_keys=True) if "config" in kept else str(path)
        groups[str(variables.get("corpus") or path.resolve().parent.name), key][path] = metrics
    if not groups:
        raise InputError(
            "These runs have no scores, because their test sets are empty or have weak labels, or "
            "the files are learning curves."
        )
    firsts = {key: min(runs, key=lambda p: (len(p.stem), p)) for key, runs in groups.items()}
    n_named = Counter((corpus, path.stem) for (corpus, _), path in firsts.items())
    models = defaultdict(list)
    for (corpus, key), path in firsts.items():
        name = path.stem if n_named[corpus, path.stem] == 1 else str(path)
        models[corpus].append(ModelRuns(name, list(groups[corpus, key].values())))
    return {corpus: sorted(models[corpus], key=lambda m: -m.f1) for corpus in sorted(models)}


def _read(path: Path) -> dict[str, Any] | None:
    """Return None for a file that has no scores by design."""
    try:
        metrics = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    if isinstance(metrics, dict):
        has_no_test = "fingerprint" in metrics and metrics.keys().isdisjoint(_SCORES)
        if has_no_test or metrics.get("is_weak") or "learning_curve" in metrics:
            return None
    if not isinstance(metrics, dict) or not all(key in metrics for key in _SCORES):
        raise InputError(
            f"{path} lacks {', '.join(_SCORES)}. Give a file from a project's metrics/, or the "
            "JSON that `cn-lattice evaluate` or `spacy evaluate` writes."
        )
    for key in _SCORES + _COSTS:
        value, limit = metrics.get(key) or 0, 1 if key in _SCORES else 1e18
        if not isinstance(value, int | float) or not 0 <= value <= limit:
            expected = "a share from 0 to 1" if key in _SCORES else "a positive number"
            raise InputError(f"{path}: {key} is {value!r}, and should be {expected}.")
    if not isinstance(metrics.get("vars") or {}, dict):
        raise InputError(f"{path}: vars should be an object. Run the evaluate step again.")
    return metrics
