"""The project's variables, and making a command of a function that takes some of them."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import srsly
import typer
from typer.core import TyperGroup

from ...corpus import read_corpus
from ...errors import InputError
from ...recipes.credits import list_corpora
from ..app import app
from .layout import Run, list_sources
from .weasel import check_typed_variables, note_resources

if TYPE_CHECKING:
    from ...recipes.train import Recipe

# The variables that say how to train, and how to read a user's files.
RECIPE = "config seed vectors overrides gpu_id pretrained base drop rehearse"
READING = "join encoding format keys ends offsets tags"
_KEY = re.compile(r"(?:^|\s+)(\w+(?:\.@?\w+)+)=")
_NAME = (r"(?!\.\.?$)[^/\\]+", "a plain name, not a path")
_FORMS = {
    "corpus": (_NAME[0], f"{_NAME[1]}; a corpus is a folder under assets/"),
    "config": (_NAME[0], f"{_NAME[1]}; a config is a file under configs/"),
    "run": _NAME,
    "seed": ("[0-9]{1,9}", "a whole number, such as 0"),
    "folds": ("[0-9]{1,9}", "a whole number, such as 5"),
    "gpu_id": ("-1|[0-9]{1,4}", "a GPU's number, or -1"),
    "join": ("none|space", "none, or space for English"),
    "min_confidence": (r"0?\.(0[1-9]|[1-9])[0-9]*|1(\.0*)?", "a number from 0.01 to 1"),
}


@dataclass(frozen=True)
class Variables:
    """Their values as project.yml passes them. It says what each one means."""

    corpus: str = "sample"
    config: str = "default"
    run: str = "default"
    package: str = ""
    version: str = ""
    seed: str = "0"
    vectors: str = ""
    overrides: str = ""
    gpu_id: str = "-1"
    pretrained: str = ""
    base: str = ""
    drop: str = ""
    rehearse: str = ""
    folds: str = "5"
    teacher: str = ""
    raw: str = ""
    seeds: str | None = None
    min_confidence: str = "0.2"
    bert: str = ""
    join: str = "none"
    encoding: str = "utf-8"
    format: str = ""
    keys: str = ""
    ends: str = ""
    offsets: str = ""
    tags: str = ""

    def __post_init__(self) -> None:
        for name, (pattern, form) in _FORMS.items():
            if not re.fullmatch(pattern, value := getattr(self, name)):
                raise InputError(f"--vars.{name} is {value!r}. Give {form}.")

    @property
    def paths(self) -> Run:
        return Run(self.corpus, self.run)

    @property
    def reading(self) -> dict[str, Any]:
        """The options of `read_corpus`."""
        options = {name: getattr(self, name) for name in READING.split()}
        return options | {"join": " " * (self.join == "space")}

    def make_recipe(self) -> "Recipe":
        from ...recipes.train import Recipe

        settings = parse_overrides(self.overrides)
        if read_optional(self.vectors):
            settings.setdefault("paths.vectors", self.vectors)
        if self.pretrained:
            settings.setdefault("paths.pretrained", read_optional(self.pretrained))
        base, drop, rehearse = map(read_optional, (self.base, self.drop, self.rehearse))
        path = Path("configs", f"{self.config}.cfg")
        recipe = Recipe(
            path, base, int(self.seed), settings, drop or (), rehearse, int(self.gpu_id)
        )
        if recipe.base:
            meta = recipe.base.nlp.meta
            meta.update(list_sources(meta))
            earlier = (Run(name, "").get_split("train") for name in list_corpora(meta))
            recipe.rehearsal.earlier = [read_corpus(path) for path in earlier if path.is_file()]
        # Going on from the run's own model changes the base, which is no reason to go on again.
        own = self.paths.model.parent.resolve()
        note_resources(p for p in recipe.list_resources() if p.resolve().parent != own)
        return recipe

    def describe(self) -> dict[str, Any]:
        """Return what a model and its metrics record of them."""
        optional = ("pretrained", "base", "drop", "rehearse", "teacher")
        return {
            **{"corpus": self.corpus, "config": self.config, "run": self.run},
            "seed": int(self.seed),
            "vectors": read_optional(self.vectors),
            "overrides": read_optional(self.overrides),
            **{name: getattr(self, name) for name in optional if getattr(self, name)},
        }


def read_optional(value: str) -> str | None:
    return None if value.strip().lower() in ("", "none", "null") else value


def parse_overrides(text: str) -> dict[str, Any]:
    """Read settings such as `a.b=1 c.d=[jieba, words.txt]`."""
    before, *fields = _KEY.split((read_optional(text) or "").strip())
    if before:
        raise InputError(
            f"--vars.overrides starts with {before!r}. Write settings as section.name=value, "
            'such as "training.max_steps=500 training.dropout=0.2".'
        )
    return dict(zip(fields[::2], map(_parse_value, fields[1::2]), strict=True))


def _parse_value(text: str) -> Any:
    """A variable cannot hold a double quote, so strings go bare, in a list too."""
    try:
        return srsly.json_loads(text)
    except ValueError:
        if text.startswith("[") and text.endswith("]"):
            return [_parse_value(item.strip()) for item in text[1:-1].split(",")]
        return text


class _Steps(TyperGroup):
    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        """On Windows, `spacy project` leaves on the quotes that project.yml puts around a value."""
        bare = [re.sub("^'(.*)'$", r"\1", arg, flags=re.DOTALL) for arg in args]
        return super().parse_args(context, bare)


_project = typer.Typer(cls=_Steps, no_args_is_help=True, rich_markup_mode=None)
app.add_typer(_project, name="project", help="The steps that `spacy project run` calls.")
Step = Callable[[Variables], None]


def step(name: str, variables: str) -> Callable[[Step], Step]:
    """Add a command that has a flag for each of the variables."""

    def add(function: Step) -> Step:
        def command(**values: str) -> None:
            check_typed_variables()
            function(Variables(**values))

        known = inspect.signature(Variables).parameters
        command.__signature__ = inspect.Signature([known[x] for x in variables.split()])  # type: ignore[attr-defined]
        _project.command(name, help=function.__doc__)(command)
        return function

    return add
