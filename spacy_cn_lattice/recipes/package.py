"""Building a run's wheel, with no network."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import srsly
from spacy.cli.package import package as write_package

from ..errors import InputError
from ..evaluation.kept import KEPT
from ..textio.files import replacing
from .check import check_package
from .credits import credit_run
from .layout import Run

_SCORES = ("ents_p", "ents_r", "ents_f", "ents_per_type")


def build_wheel(run: Run, package: str, version: str) -> Path:
    check_package(package, version)
    with TemporaryDirectory() as scratch:
        meta_path = Path(scratch, "meta.json")
        srsly.write_json(meta_path, _get_meta(run, package, version))
        # spaCy's own wheel building fetches its build requirements.
        write_package(run.model, Path(scratch), meta_path=meta_path, create_sdist=False)
        (source,) = Path(scratch).glob("zh_*")
        command = [sys.executable, "-m", "build", "--wheel", "--no-isolation"]
        result = subprocess.run(command, cwd=source, capture_output=True, check=False)
        if result.returncode:
            log = (result.stdout + result.stderr).decode(errors="replace")
            raise InputError(f"Building the wheel failed:\n{log}")
        (wheel,) = source.glob("dist/*.whl")
        with replacing(target := Path("packages", wheel.name)) as path:
            shutil.copyfile(wheel, path)
    return target


def _get_meta(run: Run, package: str, version: str) -> dict[str, Any]:
    meta: Any = srsly.read_json(run.model / "meta.json")
    metrics: Any = srsly.read_json(run.metrics) if run.metrics.is_file() else {}
    if metrics.get("fingerprint") != run.fingerprint():
        raise InputError(
            f"{run.metrics} does not record the scores of the weights in {run.model}. Evaluate "
            "again, then package: `python -m spacy_cn_lattice project evaluate --corpus "
            f"{run.corpus} --run {run.name} --package {package}`"
        )
    labels = sorted({label for labels in meta["labels"].values() for label in labels})
    has_encoder = "PretrainedTagger" in (run.model / "config.cfg").read_text("utf-8")
    claim = "Its scores are from the test set."
    if unscored := [x for x in meta.get(KEPT, ()) if x not in metrics.get("ents_per_type", ())]:
        claim += f" They leave out {', '.join(unscored)}, which it kept from its base."
    if metrics.get("is_weak"):
        claim = "Its labels came from a list of names, and its accuracy has not been measured."
    return {
        **meta,
        "name": package,
        "version": version,
        "description": f"Chinese named entity recognition for {', '.join(labels)}, trained on the "
        f"{run.corpus} corpus with spacy-cn-lattice. {claim}",
        **credit_run(run.corpus, meta, has_encoder=has_encoder),
        "performance": {key: metrics[key] for key in _SCORES if key in metrics},
        "vars": {**meta.get("vars", {}), "package": package, "version": version},
    }
