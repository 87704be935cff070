"""The steps of the workflows `all` and `curve`."""

import hashlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import srsly

from ...corpus.splits import SPLITS
from ...errors import InputError
from ...evaluation.curve import Curve
from ...evaluation.kept import KEPT
from ...recipes.credits import list_corpora
from ...recipes.package import build_wheel, check_package
from ...reports.curve import curve_tables, write_curve_page
from ...reports.tables import format_tables
from ...types import Record
from ..app import echo
from ..evaluate import run_evaluation, write_metrics
from ..expand import parse_seeds
from .corpora import convert_corpus, find_sources
from .layout import Run, get_assets, is_empty, is_weak, list_sources
from .variables import READING, RECIPE, Variables, step

_CHECKED = f"corpus run package version {RECIPE} join seeds raw"


@step("check", _CHECKED)
def check(v: Variables) -> None:
    """Check the variables, the config, and the corpus's files unless there is raw text."""
    for name in _CHECKED.split():
        if (value := getattr(v, name)) is not None:
            echo(f"{name:<10} {value or 'none'}")
    if v.seeds is not None:
        parse_seeds([v.seeds])
    if not v.raw:
        find_sources(v.corpus, Path("assets", v.corpus))
        _check_downloads(v.corpus)
    check_package(v.package, v.version, argument="package")
    v.make_recipe().check()


def _check_downloads(corpus: str) -> None:
    """`spacy project assets` keeps a file whose checksum is wrong, and exits as if all was well."""
    for asset in get_assets(corpus):
        path = Path(asset["dest"])
        if "checksum" not in asset or not path.is_file():
            continue
        if hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() != asset["checksum"]:
            raise InputError(
                f"{path} does not have the checksum in project.yml. Delete it and run `spacy "
                f"project assets{' --extra' * asset.get('extra', False)}` again. If you changed "
                "it on purpose, give its folder another name."
            )


@step("check-recipe", f"corpus run {RECIPE}")
def check_recipe(v: Variables) -> None:
    """Check the config, and notice a change to any base, word list or vectors."""
    v.make_recipe().check()


@step("convert", f"corpus {READING}")
def convert(v: Variables) -> None:
    """Convert assets/CORPUS to corpus/CORPUS."""
    convert_corpus(v.corpus, Path("assets", v.corpus), Path("corpus", v.corpus), **v.reading)


@step("train", f"corpus run {RECIPE} teacher")
def train(v: Variables) -> None:
    """Train, and calibrate the best model on dev. With a teacher, train on what it labelled."""
    recipe, run, meta = v.make_recipe(), v.paths, {"vars": v.describe()}
    train, dev, test = map(run.get_split, SPLITS)
    nlp = recipe.train(
        run.distilled if v.teacher else train,
        None if is_empty(dev) else dev,
        run.model.parent,
        unseen=run.read_split("test") if test.is_file() else (),
        is_weak=is_weak(dev),
        meta=meta | list_sources(meta),
        log=sys.stdout,
    )
    if base := recipe.base:
        new = [x for x in nlp.pipe_labels[base.component] if x not in base.ner.labels]
        echo(
            f"Went on from {base.name}. New labels: {', '.join(new) or 'none'}. "
            f"Kept, though the corpus lacks them: {', '.join(nlp.meta[KEPT]) or 'none'}."
        )
        if any(map(base.is_at, (run.model, run.model.with_name("model-last")))):
            echo("The base was this run's own model, and has moved to model-base.")
    echo(f"Wrote {run.model}")


@step("evaluate", "corpus run package")
def evaluate(v: Variables) -> None:
    """Score a run on the test set."""
    run = v.paths
    test, page = run.get_split("test"), run.metrics.with_suffix(".html")
    # Taken first, so that a model replaced during the evaluation matches no metrics.
    fingerprint = run.fingerprint()
    meta: Any = srsly.read_json(run.model / "meta.json")
    if is_weak(test) or is_empty(test):
        cause = (
            f"{test} has weak labels, so no score on it would be accuracy. Label some texts"
            if is_weak(test)
            else "There is no score, because the model learnt from every text. Label more"
        )
        echo(f"{cause}, and run: cn-lattice evaluate {run.model.as_posix()} FILE")
        page.unlink(missing_ok=True)
        metrics: dict[str, Any] = {"is_weak": True} if is_weak(test) else {}
    else:
        metrics = run_evaluation(str(run.model), test, train=run.get_split("train"), html=page)
    metrics |= {"fingerprint": fingerprint, "train_seconds": meta.get("train_seconds")}
    write_metrics(run.metrics, metrics | {"vars": {**meta.get("vars", {}), "package": v.package}})


@step("package", "corpus run package version")
def package(v: Variables) -> None:
    """Build a run's wheel in packages/."""
    check_package(v.package, v.version, argument="package")
    run = v.paths
    meta: Any = srsly.read_json(run.model / "meta.json")
    metrics: Any = srsly.read_json(run.metrics) if run.metrics.is_file() else {}
    if metrics.get("fingerprint") != run.fingerprint():
        raise InputError(
            f"{run.metrics} does not record the scores of the weights in {run.model}. Evaluate "
            "again, then package: `python -m spacy_cn_lattice project evaluate --corpus "
            f"{v.corpus} --run {v.run} --package {v.package}`"
        )
    meta["vars"] = {"corpus": v.corpus, **meta.get("vars", {})}
    meta["vars"] |= {"package": v.package, "version": v.version}
    changes = {**list_sources(meta), "vars": meta["vars"]}
    wheel = build_wheel(run.model, Path("packages"), v.package, v.version, metrics, changes)
    echo(f"Wrote {wheel}")


@step("cross-validate", f"corpus run {RECIPE} folds")
def cross_validate(v: Variables) -> None:
    """Score every labelled text by cross-validation, and plot the learning curve."""
    from ...recipes.curve import measure_curve

    recipe, run, warnings = v.make_recipe(), v.paths, []
    paths = list(map(run.get_split, SPLITS))
    for path in filter(is_weak, paths):
        raise InputError(f"{path} has weak labels, so no score on it would be accuracy.")
    earlier = list_corpora(recipe.base.nlp.meta) if recipe.base else []
    if v.corpus in earlier:
        raise InputError(
            f"{v.base} has learnt from a corpus named {v.corpus}, so the scores would be too high "
            "and the curve too flat. Give the base that it started from, or none. If that was "
            "another corpus, rename this one."
        )
    learnt = {record.text.strip() for name in earlier for record in _read_learnt(name)}
    every = [record for split in SPLITS for record in run.read_split(split)]
    records = [record for record in every if record.text.strip() not in learnt]
    if n_learnt := len(every) - len(records):
        warnings.append(f"{n_learnt:,} texts are left out, since {v.base} has learnt from them.")
        echo(f"Warning: {warnings[0]}", err=True)
    curve = Curve(measure_curve(records, recipe, int(v.folds)), warnings)
    echo(f"\n{format_tables(curve_tables(curve))}\n\n{curve.verdict}\n")
    write_metrics(run.curve, {**curve.metrics(), "vars": v.describe()})
    page = run.curve.with_suffix(".html")
    write_curve_page(page, curve, corpus=v.corpus, model=v.base or v.config)
    echo(f"Wrote {page}")


def _read_learnt(corpus: str) -> Iterator[Record]:
    """Yield the gold that a corpus's models were trained and chosen on, if the project has it."""
    run = Run(corpus, "")
    if not is_weak(run.get_split("train")):
        for split in ("train", "dev"):
            yield from run.read_split(split) if run.get_split(split).is_file() else ()
