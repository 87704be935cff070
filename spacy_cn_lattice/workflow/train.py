"""Training a run from the project's variables, and calibrating it."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import spacy
import srsly
from spacy.schemas import ConfigSchemaTraining
from spacy.training import Corpus
from spacy.training.initialize import init_nlp
from spacy.training.loop import train as train_nlp
from thinc.api import Config, ConfigValidationError, require_gpu

from ..errors import InputError, NoLabelsError
from ..layers.bert import require_transformers
from ..runner import load_pipeline
from .layout import Run, get_config_path, is_weak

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
    run: Run, name: str, seed: int, vectors: str | None, overrides: str, pretrained: str = ""
) -> Config:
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


def train(
    run: Run,
    config: str,
    seed: int,
    vectors: str,
    overrides: str,
    gpu_id: int,
    teacher: str = "",
    pretrained: str = "",
) -> None:
    """With the name of a `teacher`, train on the set that it has labelled."""
    choose_device(gpu_id)
    started = time.perf_counter()
    source = read_optional(vectors)
    with explain_config_errors(config):
        settings = load_config(run, config, seed, source, overrides, pretrained)
        if teacher:
            settings["paths"]["train"] = str(run.distilled)
        try:
            nlp = init_nlp(settings, use_gpu=gpu_id)
        except NoLabelsError:
            raise InputError(
                f"{settings['paths']['train']} has no entities, so there is nothing to learn. Put "
                f"the labelled export in assets/{run.corpus}/, and see what `convert` says of it."
            ) from None
    nlp.meta["vars"] = {
        "corpus": run.corpus,
        "config": config,
        "run": run.name,
        "seed": seed,
        "vectors": source,
        "overrides": read_optional(overrides),
        **({"teacher": teacher} if teacher else {}),
        **({"pretrained": pretrained} if pretrained else {}),
    }
    folder = run.model.parent
    folder.mkdir(parents=True, exist_ok=True)
    # spaCy deletes the models in its output folder before the first step.
    with TemporaryDirectory(dir=folder, prefix=".", suffix=".partial") as scratch:
        train_nlp(nlp, Path(scratch), use_gpu=gpu_id)
        _calibrate(Path(scratch, run.model.name), run.get_split("dev"), started)
        for name in ("model-last", run.model.name):
            if is_weak(run.get_split("dev")):
                meta: Any = srsly.read_json(path := Path(scratch, name, "meta.json"))
                srsly.write_json(path, {**meta, "performance": {}})
            if (folder / name).exists():
                (folder / name).rename(Path(scratch, f"earlier-{name}"))
            Path(scratch, name).rename(folder / name)
    print(f"Wrote {run.model}")


def _calibrate(model: Path, dev_path: Path, started: float) -> None:
    """Calibrate a saved pipeline, and record how long it took to make."""
    best: Any = load_pipeline(str(model))
    dev = list(Corpus(dev_path)(best))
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
