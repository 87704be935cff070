"""Finding a config, and applying overrides to it."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import spacy
from spacy.schemas import ConfigSchemaTraining
from thinc.api import Config, ConfigValidationError

from ..errors import InputError
from ..layers.features.bert import require_transformers
from .base import Base

_PACKAGE = Path(__file__).parent.parent
# setup.py copies the project into the wheel. An editable install reads the checkout's.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent


def find_config(config: str | Path) -> Path:
    """A bare name is that of an included config."""
    path = Path(config)
    if isinstance(config, str) and not path.suffix and path.name == config:
        path = TEMPLATE / "configs" / f"{config}.cfg"
    if not path.is_file():
        known = ", ".join(sorted(other.stem for other in path.parent.glob("*.cfg")))
        hint = f"The configs are {known}." if known else "Give a name, such as default, or a file."
        raise InputError(f"There is no config {str(config)!r}. {hint}")
    return path


@contextmanager
def explain_config_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (ConfigValidationError, spacy.util.RegistryError) as error:
        raise InputError(f"{path} or an override has a mistake.\n{str(error).strip()}") from None


def load_config(path: Path, overrides: Mapping[str, Any], base: Base | None = None) -> Config:
    """Overrides are dotted or nested. With a base, the file gives only the way of training."""
    # Going through JSON, as a config does, makes a string of each Path.
    settings = json.loads(json.dumps(dict(overrides), default=str))
    settings = spacy.util.dict_to_dot(settings, for_overrides=True)
    with explain_config_errors(path):
        defaults = spacy.util.load_config(spacy.language.DEFAULT_CONFIG_PATH)
        written = spacy.util.load_config(path)
        if base:
            written = base.merge_config(written, settings)
        if any(c.get("factory") == "transformer" for c in written.get("components", {}).values()):
            require_transformers()
        _check_names(settings, {**defaults.merge(written), "paths": written.get("paths", {})}, path)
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
    if training["eval_frequency"] < 1:
        raise InputError(
            f"training.eval_frequency is {training['eval_frequency']}. Give the number of steps "
            "between evaluations, such as 250."
        )
    if "training.eval_frequency" not in settings:
        frequency = _fit_frequency(training["eval_frequency"], training["max_steps"])
        config["training"]["eval_frequency"] = frequency
    return config


def _check_names(settings: dict[str, Any], config: dict[str, Any], path: Path) -> None:
    """spaCy checks the arguments of a function, but lets a plain section take any name."""
    for key in settings:
        section, name, *deeper = key.split(".") if "." in key else ("", key)
        if key in ("paths.train", "paths.dev"):
            raise InputError(f"The corpus decides {key}, so no override can set it.")
        if name not in config.get(section, {}):
            known = [f"{title}.{other}" for title in config for other in config[title]]
            close = get_close_matches(f"{section}.{name}", known, n=1)
            hint = f", or write {'.'.join(close + deeper)}" if close else ""
            raise InputError(f"{path} has no setting {key}. Leave it out{hint}.")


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
    """Space the evaluations evenly, about as far apart as the config asks."""
    divisors = [i for i in range(1, n_steps + 1) if n_steps % i == 0] or [frequency]
    return min(divisors, key=lambda i: math.log(i / frequency) * (1 if i > frequency else -4))
