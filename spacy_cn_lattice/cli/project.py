"""cn-lattice project: the steps that project.yml calls."""

import re
from pathlib import Path
from typing import Annotated, Any

import srsly
import typer
from typer.core import TyperGroup

from ..recipes.layout import Run, is_weak
from ..textio.files import replacing
from .app import app, echo
from .convert import Join
from .expand import parse_seeds


class _Steps(TyperGroup):
    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        """On Windows, `spacy project` leaves on the quotes that project.yml puts around a value."""
        bare = [re.sub("^'(.*)'$", r"\1", arg, flags=re.DOTALL) for arg in args]
        return super().parse_args(context, bare)


project = typer.Typer(cls=_Steps, no_args_is_help=True, rich_markup_mode=None)
app.add_typer(project, name="project", help="The steps that `spacy project run` calls.")

Name = Annotated[str, typer.Option()]


@project.command()
def check(
    context: typer.Context,
    corpus: Name,
    config: Name,
    run: Name,
    package: Name,
    version: Name,
    seed: str = "0",
    vectors: str = "",
    overrides: str = "",
    join: str = "none",
    gpu_id: str = "-1",
    seeds: str | None = None,
    raw: str | None = None,
    pretrained: str = "",
    base: str = "",
    drop: str = "",
    rehearse: str = "",
) -> None:
    """Check the variables, the config, and the corpus's files unless there is raw text."""
    from ..recipes.check import check

    values = {name: value for name, value in context.params.items() if value is not None}
    # `spacy project run` ignores a misspelt variable, so show the values that it is going to use.
    for name, value in values.items():
        echo(f"{name:<10} {value or 'none'}")
    if seeds is not None:
        parse_seeds([seeds])
    check(values, needs_corpus=not raw)


@project.command()
def convert(
    corpus: Name,
    join: Join = Join.NONE,
    encoding: str = "utf-8",
    format: str = "",
    keys: str = "",
    ends: str = "",
    offsets: str = "",
    tags: str = "",
) -> None:
    """Convert assets/CORPUS to corpus/CORPUS."""
    from ..corpus.splits import convert_corpus

    folder, output = Path("assets", corpus), Path("corpus", corpus)
    options = {"format": format, "keys": keys, "ends": ends, "offsets": offsets, "tags": tags}
    convert_corpus(corpus, folder, output, join=join.text, echo=echo, encoding=encoding, **options)


@project.command()
def train(
    corpus: Name,
    run: Name,
    config: Name,
    seed: int = 0,
    vectors: str = "",
    overrides: str = "",
    gpu_id: int = -1,
    teacher: str = "",
    pretrained: str = "",
    base: str = "",
    drop: str = "",
    rehearse: str = "",
) -> None:
    """Train, and calibrate the best model on dev."""
    from ..recipes.train import Recipe, train

    recipe = Recipe(config, seed, vectors, overrides, gpu_id, pretrained, base, drop, rehearse)
    train(Run(corpus, run), recipe, teacher)


@project.command("cross-validate")
def cross_validate(
    corpus: Name,
    run: Name,
    config: Name,
    folds: int = 5,
    seed: int = 0,
    vectors: str = "",
    overrides: str = "",
    gpu_id: int = -1,
    pretrained: str = "",
    base: str = "",
    drop: str = "",
    rehearse: str = "",
) -> None:
    """Score every labelled text by cross-validation, and plot the learning curve."""
    from ..recipes.curve import measure_curve
    from ..recipes.train import Recipe
    from ..reports.curve import curve_tables, write_curve_page
    from ..reports.tables import format_tables

    recipe = Recipe(config, seed, vectors, overrides, gpu_id, pretrained, base, drop, rehearse)
    paths = Run(corpus, run)
    curve = measure_curve(paths, recipe, folds, echo)
    echo(f"\n{format_tables(curve_tables(curve))}\n\n{curve.verdict}\n")
    for warning in curve.warnings:
        echo(f"Warning: {warning}", err=True)
    with replacing(paths.curve) as path:
        srsly.write_json(path, {**curve.metrics(), "vars": recipe.describe(paths)})
    page = paths.curve.with_suffix(".html")
    write_curve_page(page, curve, corpus=corpus, model=base or config)
    echo(f"Wrote {paths.curve} and {page}")


@project.command()
def pretrain(
    run: Name, config: Name, raw: Name, bert: Name, pretrained: str = "", seed: int = 0
) -> None:
    """Adapt the config's encoder to raw text."""
    from ..recipes.pretrain import pretrain

    pretrain(Run("", run), config, raw, pretrained, bert, seed, echo)


@project.command("check-teacher")
def check_teacher(corpus: Name, run: Name, teacher: Name, raw: Name) -> None:
    """Check that there is a teacher, and raw text for it."""
    from ..recipes.distill import check_distillation

    check_distillation(Run(corpus, run), teacher, raw)


@project.command()
def label(corpus: Name, teacher: Name, raw: Name) -> None:
    """Join the gold with raw text that a teacher labels."""
    from ..recipes.distill import label_for_student

    echo(label_for_student(Run(corpus, teacher), raw))


@project.command()
def evaluate(corpus: Name, run: Name, package: Name) -> None:
    """Score a run on the test set."""
    from .evaluate import run_evaluation

    paths = Run(corpus, run)
    test, train = paths.get_split("test"), paths.get_split("train")
    page = paths.metrics.with_suffix(".html")
    # Taken first, so that a model replaced during the evaluation matches no metrics.
    fingerprint = paths.fingerprint()
    meta: Any = srsly.read_json(paths.model / "meta.json")
    if is_weak(test):
        echo(
            f"{test} has weak labels, so no score on it would be accuracy. Label some texts, and "
            f"run: cn-lattice evaluate {paths.model.as_posix()} FILE"
        )
        page.unlink(missing_ok=True)
        metrics: dict[str, Any] = {"is_weak": True}
    else:
        metrics = run_evaluation(str(paths.model), test, train=train, html=page)
    metrics = {**metrics, "fingerprint": fingerprint}
    with replacing(paths.metrics) as path:
        variables = {**meta.get("vars", {}), "package": package}
        seconds = meta.get("train_seconds")
        srsly.write_json(path, {**metrics, "train_seconds": seconds, "vars": variables})
    echo(f"Wrote {paths.metrics}")


@project.command()
def package(corpus: Name, run: Name, package: Name, version: Name) -> None:
    """Build a run's wheel in packages/."""
    from ..recipes.package import build_wheel

    echo(f"Wrote {build_wheel(Run(corpus, run), package, version)}")
