"""The ready pipelines. Their files lack the lexicon and the tables, which are those of `small`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ..errors import InputError
from ..layers.loading import blaming
from ..layers.ops import unpack
from ..layers.pretrained.encoder import (
    WEIGHTS,
    find_encoder,
    read_message,
    write_message,
)
from ..types import READY
from .requirements import state_requirements
from .settings import write_changes
from .storage import Saved

_NAME, _SHARED = "cn_lattice_ner", ("lexicon", "fixed")


def load(name: str = "general", *, config: dict[str, Any] | None = None) -> Language:
    """Return a new copy of a ready pipeline. `config` changes settings, as in `spacy.load`."""
    if name not in READY:
        raise InputError(
            f"There is no ready pipeline {name!r}. Give one of {', '.join(READY)}, or open a "
            "pipeline of your own with spacy.load."
        )
    path = find_ready(name)
    with blaming(str(WEIGHTS), remedy="Install spacy-cn-lattice again."):
        small = read_message(find_encoder("small"))["chars"]
        shared = {(layer, key): unpack(attrs.pop(key)) for layer, key, attrs in _find_shared(small)}
        del small
        saved = read_message(path)
    for layer, key, attrs in _find_shared(saved["model"]):
        attrs[key] = shared[layer, key]
    overrides = spacy.util.dict_to_dot(config or {}, for_overrides=True)
    settings = spacy.util.load_config_from_str(saved["config"], overrides)
    nlp = spacy.util.load_model_from_config(settings, meta=state_requirements(saved["meta"]))
    ner: Any = nlp.get_pipe(_NAME)
    ner._load(Saved(saved["cfg"], {"model": saved["model"]}), lambda _: str(path))
    return nlp


def find_ready(name: str) -> Path:
    return WEIGHTS / f"{name}.pipeline"


def write_ready(nlp: Language, path: Path) -> None:
    """The pipeline must have started from the shipped `small`, with its lexicon."""
    ner: Any = nlp.get_pipe(_NAME)
    model = ner.model.to_dict()
    for _, key, attrs in _find_shared(model):
        attrs[key] = b""
    write_changes(ner, nlp.get_pipe_config(_NAME))
    config = nlp.config.to_str(interpolate=False)
    write_message({"config": config, "meta": dict(nlp.meta), "cfg": ner.cfg, "model": model}, path)


def _find_shared(model: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    for node, attrs in zip(model["nodes"], model["attrs"], strict=True):
        yield from ((node["name"], key, attrs) for key in _SHARED if key in attrs)
