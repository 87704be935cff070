"""Training a run from the project's variables, and calibrating it."""

import math
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import spacy
import srsly
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import Corpus
from spacy.training.initialize import init_nlp
from spacy.training.loop import train as train_nlp
from thinc.api import Config, ConfigValidationError, require_gpu
from wasabi import msg

from ..corpus import read_corpus, write_corpus
from ..errors import InputError, NoLabelsError
from ..evaluation.evaluation import score
from ..evaluation.kept import KEPT, excuse_kept, find_marked, list_labels
from ..layers.features.bert import require_transformers
from ..pipeline.runner import load_pipeline
from .base import Base, load_base
from .layout import Run, get_config_path, is_weak
from .rehearsal import rehearse

_MODELS = ("model-last", "model-best")
_KEY = re.compile(r"(?:^|\s+)(\w+(?:\.@?\w+)+)=")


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


@contextmanager
def explain_config_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (ConfigValidationError, spacy.util.RegistryError) as error:
        raise InputError(
            f"{get_config_path(name)} or --vars.overrides has a mistake.\n{str(error).strip()}"
        ) from None


def load_config(
    run: Run,
    name: str,
    seed: int,
    vectors: str | None,
    overrides: str,
    pretrained: str = "",
    base: Base | None = None,
) -> Config:
    """With a base, the named config gives only the way of training."""
    path = get_config_path(name)
    if not path.is_file():
        known = ", ".join(sorted(other.stem for other in path.parent.glob("*.cfg")))
        raise InputError(
            f"There is no config {name!r}: {path} is missing. The configs are {known}."
        )
    settings = {
        "paths.train": str(run.get_split("train")),
        "paths.dev": str(run.get_split("dev")),
        "system.seed": seed,
        **({"paths.vectors": vectors} if vectors else {}),
        **({"paths.pretrained": read_optional(pretrained)} if pretrained else {}),
        **parse_overrides(overrides),
    }
    with explain_config_errors(name):
        defaults = spacy.util.load_config(spacy.language.DEFAULT_CONFIG_PATH)
        written = spacy.util.load_config(path)
        if base:
            _check_kept_settings(settings)
            if not base.has_model_of(written):
                msg.warn(
                    f"The base keeps its own model, which is not that of {path}. Only that file's "
                    "training settings are used. --vars.config names another."
                )
            written = base.merge_config(written)
        if any(c.get("factory") == "transformer" for c in written.get("components", {}).values()):
            require_transformers()
        if vectors and "vectors" not in written.get("paths", {}):
            raise InputError(f"{path} uses no vectors. Leave out --vars.vectors.")
        if pretrained and "pretrained" not in written.get("paths", {}):
            raise InputError(f"{path} starts from no encoder. Leave out --vars.pretrained.")
        _check_names(settings, defaults.merge(written))
        _add_sections(settings, written)
        config = spacy.util.load_config_from_str(written.to_str(interpolate=False), settings)
        section = defaults.merge(config).interpolate()["training"]
        training = spacy.util.registry.resolve(section, schema=ConfigSchemaTraining)
    schedule = section["optimizer"].get("learn_rate")
    if isinstance(schedule, dict) and schedule.get("total_steps") == 0:
        raise InputError(
            "The learning rate falls to zero at training.max_steps, so that cannot be 0. Set it, "
            "or set training.optimizer.learn_rate to a number."
        )
    if "training.eval_frequency" not in settings:
        frequency = _fit_frequency(training["eval_frequency"], training["max_steps"])
        config["training"]["eval_frequency"] = frequency
    return config


def _check_kept_settings(settings: dict[str, Any]) -> None:
    for key in settings:
        if re.match(r"initialize\.|paths\.(vectors|char_vectors|pretrained)$", key):
            raise InputError(
                f"A base keeps its own lexicon, vectors and encoder, so {key} would do nothing. "
                "Leave out that variable or override, or leave out --vars.base."
            )


def _check_names(settings: dict[str, Any], config: Config) -> None:
    """spaCy checks the arguments of a function, but lets a plain section take any name."""
    for key in settings:
        section, name, *deeper = key.split(".")
        if name not in config.get(section, {}):
            known = [f"{title}.{other}" for title in config for other in config[title]]
            close = get_close_matches(f"{section}.{name}", known, n=1)
            hint = f" Did you mean {'.'.join(close + deeper)}?" if close else ""
            raise InputError(f"--vars.overrides sets {key}, which the config does not have.{hint}")


def _add_sections(settings: dict[str, Any], config: Config) -> None:
    """spaCy overrides only what is there, but naming a function should add a feature."""
    for key in settings:
        *path, last = key.split(".")
        if last.startswith("@") and path[-2:-1] == ["features"]:
            section: Any = config
            for name in path[:-1]:
                section = section.get(name, {})
            section[path[-1]] = section.get(path[-1]) or {last: settings[key]}


def _fit_frequency(frequency: int, n_steps: int) -> int:
    """Steps after the last evaluation never reach model-best, so end on an evaluation."""
    divisors = [i for i in range(1, n_steps + 1) if n_steps % i == 0] or [frequency]
    return min(divisors, key=lambda i: math.log(i / frequency) * (1 if i > frequency else -4))


def choose_device(gpu_id: int) -> None:
    if gpu_id >= 0:
        try:
            require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise InputError(f"--vars.gpu_id is {gpu_id}: {error}. Use -1 for the CPU.") from None


class Recipe(NamedTuple):
    """The project's variables that say how to train."""

    config: str
    seed: int = 0
    vectors: str = ""
    overrides: str = ""
    gpu_id: int = -1
    pretrained: str = ""
    base: str = ""
    drop: str = ""
    rehearse: str = ""

    def load_base(self) -> Base | None:
        if read_optional(self.base):
            return load_base(self.base)
        for name in ("drop", "rehearse"):
            if read_optional(getattr(self, name)):
                raise InputError(f"--vars.{name} is for a base's labels. Give --vars.base too.")
        return None

    def load_config(self, run: Run, base: Base | None) -> Config:
        vectors = read_optional(self.vectors)
        return load_config(
            run, self.config, self.seed, vectors, self.overrides, self.pretrained, base
        )

    def describe(self, run: Run) -> dict[str, Any]:
        optional = {
            name: getattr(self, name) for name in ("pretrained", "base", "drop", "rehearse")
        }
        return {
            "corpus": run.corpus,
            "config": self.config,
            "run": run.name,
            "seed": self.seed,
            "vectors": read_optional(self.vectors),
            "overrides": read_optional(self.overrides),
            **{name: value for name, value in optional.items() if value},
        }


def train(run: Run, recipe: Recipe, teacher: str = "") -> None:
    """With the name of a `teacher`, train on the set that it has labelled."""
    choose_device(recipe.gpu_id)
    started, folder, base = time.perf_counter(), run.model.parent, recipe.load_base()
    settings = recipe.load_config(run, base)
    if teacher:
        settings["paths"]["train"] = str(run.distilled)
    # A base that this run is about to replace is kept, so that the run can be repeated.
    own = next((name for name in _MODELS if base and base.is_at(folder / name)), None)
    if own:
        msg.info(f"The base is this run's own {own}. After training it moves to model-base.")
    folder.mkdir(parents=True, exist_ok=True)
    # spaCy deletes the models in its output folder before the first step.
    with TemporaryDirectory(dir=folder, prefix=".", suffix=".partial") as partial:
        scratch = Path(partial)
        nlp = start(run, recipe, settings, base, scratch)
        nlp.meta["vars"] = recipe.describe(run) | ({"teacher": teacher} if teacher else {})
        train_nlp(nlp, scratch, use_gpu=recipe.gpu_id, stdout=sys.stdout)
        _calibrate(scratch / run.model.name, run.get_split("dev"), started)
        if own:
            if (folder / "model-base").exists():
                (folder / "model-base").rename(scratch / "earlier-base")
            (folder / own).rename(folder / "model-base")
        for name in _MODELS:
            if is_weak(run.get_split("dev")):
                meta: Any = srsly.read_json(path := scratch / name / "meta.json")
                srsly.write_json(path, {**meta, "performance": {}})
            if (folder / name).exists():
                (folder / name).rename(scratch / f"earlier-{name}")
            (scratch / name).rename(folder / name)
    print(f"Wrote {run.model}")


def start(
    run: Run,
    recipe: Recipe,
    settings: Config,
    base: Base | None,
    scratch: Path,
    labels: set[str] | None = None,
) -> Language:
    """Return a pipeline that is ready to train. `labels` are the corpus's, if it gets a part."""
    source = settings["paths"]["train"]
    try:
        with explain_config_errors(recipe.config):
            if base is None:
                return init_nlp(settings, use_gpu=recipe.gpu_id)
            records = list(read_corpus(source))
            if not (labels := labels or list_labels(records)):
                raise NoLabelsError
            nlp = base.start(settings, labels, read_optional(recipe.drop) or "")
    except NoLabelsError:
        raise InputError(
            f"{source} has no entities, so there is nothing to learn. Put the labelled export in "
            f"assets/{run.corpus}/, and see what `convert` says of it."
        ) from None
    new = sorted(labels.difference(base.ner.labels))
    kept = [label for label in nlp.pipe_labels[base.component] if label not in labels]
    print(
        f"Going on from {base.name}. New labels: {', '.join(new) or 'none'}. "
        f"Kept, though the corpus lacks them: {', '.join(kept) or 'none'}."
    )
    if kept:
        lessons = rehearse(run, base, records, labels, set(kept), read_optional(recipe.rehearse))
        write_corpus(lessons, path := scratch / "rehearsal.spacy")
        nlp.config["paths"]["train"] = str(path)
    # spaCy's loop would count each mention of a kept label as a mistake, since dev marks none.
    dev = list(read_corpus(settings["paths"]["dev"]))
    nlp.evaluate = lambda _: score(dev, find_marked(nlp, dev)).metrics()  # type: ignore[assignment,misc]
    return nlp


def _calibrate(model: Path, dev_path: Path, started: float) -> None:
    """Calibrate a saved pipeline, and record how long it took to make."""
    best: Any = load_pipeline(str(model))
    has_kept = best.meta.get(KEPT)
    dev = excuse_kept(best, read_corpus(dev_path)) if has_kept else list(Corpus(dev_path)(best))
    for name, component in best.pipeline:
        if hasattr(component, "calibrate"):
            print(f"Calibrated {name} on dev: temperature {component.calibrate(dev)}")
            component.to_disk(model / name)
        elif best.get_pipe_meta(name).factory == "transformer":
            for _ in component.pipe(example.predicted for example in dev):
                pass
    meta: Any = srsly.read_json(model / "meta.json")
    seconds = round(time.perf_counter() - started, 1)
    srsly.write_json(model / "meta.json", {**meta, "train_seconds": seconds})
