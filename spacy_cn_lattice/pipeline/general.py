"""The general pipeline. Its file lacks the lexicon and the tables, which are those of `small`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import spacy
import srsly
from spacy.language import Language

from ..layers.loading import blaming
from ..layers.pretrained.encoder import WEIGHTS, find_encoder, read_message, write_message
from .storage import Saved

GENERAL = WEIGHTS / "general.pipeline"
_NAME, _SHARED = "cn_lattice_ner", ("lexicon", "fixed")


def load(*, config: dict[str, Any] | None = None) -> Language:
    """Return a new copy of the general pipeline. `config` changes settings, as in `spacy.load`."""
    with blaming(str(WEIGHTS), remedy="Install spacy-cn-lattice again."):
        saved, small = read_message(GENERAL), read_message(find_encoder("small"))["chars"]
    tables = {(layer, name): attrs[name] for layer, name, attrs in _find_shared(small)}
    for layer, name, attrs in _find_shared(saved["model"]):
        attrs[name] = tables[layer, name]
    overrides = spacy.util.dict_to_dot(config or {}, for_overrides=True)
    settings = spacy.util.load_config_from_str(saved["config"], overrides)
    nlp = spacy.util.load_model_from_config(settings, meta=saved["meta"])
    ner: Any = nlp.get_pipe(_NAME)
    ner._load(
        Saved(saved["cfg"], {"model": srsly.msgpack_dumps(saved["model"])}), lambda _: str(GENERAL)
    )
    return nlp


def write_general(nlp: Language, path: Path = GENERAL) -> None:
    """The pipeline must have started from the shipped `small`, with its lexicon."""
    ner: Any = nlp.get_pipe(_NAME)
    model = ner.model.to_dict()
    for _, name, attrs in _find_shared(model):
        attrs[name] = b""
    config = nlp.config.to_str(interpolate=False)
    write_message({"config": config, "meta": dict(nlp.meta), "cfg": ner.cfg, "model": model}, path)


def _find_shared(model: dict[str, Any]) -> Iterator[tuple[str, str, dict[str, bytes]]]:
    for node, attrs in zip(model["nodes"], model["attrs"], strict=True):
        yield from ((node["name"], name, attrs) for name in _SHARED if name in attrs)
