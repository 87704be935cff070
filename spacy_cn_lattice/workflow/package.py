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
from ..textio.files import replacing
from .check import check_package
from .layout import Run, get_assets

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
    credits = sorted({asset.get("description", run.corpus) for asset in get_assets(run.corpus)})
    # A model derives from its corpus, and only the sample is ours to license.
    terms = "MIT" if run.corpus == "sample" else "Subject to the terms of its corpus"
    if "PretrainedTagger" in (run.model / "config.cfg").read_text("utf-8"):
        terms += "; any pretrained encoder in it is under CC BY-SA 4.0"
    claim = "Its scores are from the test set."
    if metrics.get("is_weak"):
        claim = "Its labels came from a list of names, and its accuracy has not been measured."
    return {
        **meta,
        "name": package,
        "version": version,
        "description": f"Chinese named entity recognition for {', '.join(labels)}, trained on the "
        f"{run.corpus} corpus with spacy-cn-lattice. {claim}",
        "license": terms,
        "sources": [{"name": credit} for credit in credits or [run.corpus]],
        "performance": {key: metrics[key] for key in _SCORES if key in metrics},
        "vars": {**meta.get("vars", {}), "package": package, "version": version},
    }
