"""Building a pipeline's wheel, with no network."""

import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import spacy
import srsly
from packaging.version import InvalidVersion, Version
from spacy.cli.package import package as write_package
from spacy.language import Language

from ..errors import InputError
from ..evaluation.evaluation import Evaluation, score
from ..evaluation.kept import KEPT, find_marked
from ..pipeline.runner import load_pipeline
from ..textio.files import replacing, write_text
from .credits import credit, describe_terms

_SCORES = ("ents_p", "ents_r", "ents_f", "ents_per_type")


def package(
    nlp: Language | str | Path,
    folder: str | Path,
    *,
    name: str,
    version: str = "0.1.0",
    evaluation: Evaluation | None = None,
) -> Path:
    """Write the wheel of zh_<name> in the folder, and return its path.

    The wheel states the scores of `evaluation`, which must be this pipeline's, and no others.
    """
    check_package(name, version)
    nlp = load_pipeline(nlp)
    with TemporaryDirectory() as scratch:
        nlp.to_disk(model := Path(scratch, "model"))
        if evaluation:
            records = evaluation.records
            if score(records, find_marked(spacy.load(model), records)).tally != evaluation.tally:
                raise InputError(
                    "`evaluation` does not hold this pipeline's scores: it is another's, or the "
                    "pipeline has changed since. Evaluate it again."
                )
        metrics = evaluation.metrics() if evaluation else {}
        return build_wheel(model, Path(folder), name, version, metrics)


def check_package(name: str, version: str, *, argument: str = "name") -> None:
    if not re.fullmatch(r"[A-Za-z0-9]+(_[A-Za-z0-9]+)*", name):
        raise InputError(
            f"{name!r} cannot be a package's name, which takes only ASCII letters, digits and "
            f'single underscores. Choose another, as with `{argument}="my_ner"`.'
        )
    try:
        Version(version)
    except (InvalidVersion, TypeError):
        raise InputError(f"`version` is {version!r}. Give one such as 1.0.0.") from None


def build_wheel(
    model: Path,
    folder: Path,
    name: str,
    version: str,
    metrics: Mapping[str, Any],
    changes: Mapping[str, Any] | None = None,
) -> Path:
    """Package a saved pipeline. `changes` replace entries of its meta."""
    meta: Any = srsly.read_json(model / "meta.json")
    meta |= {**(changes or {}), "name": name, "version": version}
    has_encoder = bool(re.search(r"\ntable_rate = \d", (model / "config.cfg").read_text("utf-8")))
    meta |= credit(meta, has_encoder=has_encoder)
    meta["description"] = _describe(meta, metrics)
    meta["performance"] = {key: metrics[key] for key in _SCORES if key in metrics}
    with TemporaryDirectory() as scratch:
        srsly.write_json(meta_path := Path(scratch, "meta.json"), meta)
        # spaCy's own wheel building fetches its build requirements.
        write_package(model, Path(scratch), meta_path=meta_path, create_sdist=False)
        (source,) = filter(Path.is_dir, Path(scratch).iterdir())
        if not (source / "LICENSE").exists():
            write_text(source / "LICENSE", describe_terms(meta))
        command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
        result = subprocess.run(command, cwd=source, capture_output=True, check=False)
        if result.returncode:
            log = (result.stdout + result.stderr).decode(errors="replace")
            raise InputError(f"Building the wheel failed:\n{log}")
        (wheel,) = source.glob("dist/*.whl")
        with replacing(target := folder / wheel.name) as path:
            shutil.copyfile(wheel, path)
    return target


def _describe(meta: dict[str, Any], metrics: Mapping[str, Any]) -> str:
    labels = sorted({label for labels in meta["labels"].values() for label in labels})
    corpus = meta.get("vars", {}).get("corpus")
    origin = f"trained on the {corpus} corpus" if corpus else "made"
    if metrics.get("is_weak"):
        claim = "Its labels came from a list of names, and its accuracy has not been measured."
    elif "ents_f" not in metrics:
        claim = "It comes with no scores."
    else:
        claim = "Its scores are from the test set."
        if unscored := [x for x in meta.get(KEPT, ()) if x not in metrics["ents_per_type"]]:
            claim += f" They leave out {', '.join(unscored)}, which it kept from its base."
    return (
        f"Chinese named entity recognition for {', '.join(labels)}, {origin} with "
        f"spacy-cn-lattice. {claim}"
    )
