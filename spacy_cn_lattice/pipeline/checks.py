"""What `cn_lattice_ner` checks before it takes labels, or anything that was saved."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..errors import InputError
from ..layers import tagger
from ..layers.loading import blaming, check_weights, read_weights
from ..layers.ops import unpack
from ..layers.types import TaggerModel
from ..lexicon.edits import Edits
from ..training.calibrate import MIN_CEILING
from .storage import Saved

# The CRF's time and memory grow with the square of their number.
MAX_LABELS = 500


class State(NamedTuple):
    """All that the component has learnt or been told."""

    cfg: dict[str, Any]
    model: TaggerModel
    edits: Edits


def check_label(label: str) -> str:
    if not isinstance(label, str) or not label:
        raise InputError(f"A label is a non-empty string, not {label!r}.")
    return label


def check_count(labels: Sequence[str]) -> None:
    if len(labels) > MAX_LABELS:
        raise InputError(
            f"There are {len(labels):,} labels, such as {', '.join(map(repr, labels[-3:]))}, and "
            f"the limit is {MAX_LABELS}. Check that names or ids are not being read as labels."
        )


def read_state(saved: Saved, own: State, place: Callable[[str], str]) -> State:
    """Change nothing. A part that is excluded stays as it is, so it must fit those that load."""
    (cfg, parts, version), (_, model, edits), old = saved, own, own.cfg["labels"]
    if version == 1:
        # Its results, and its temperature, are those of float32.
        cfg = {**cfg, "int8": False}
    if version <= 2:
        # It read each line by itself.
        cfg = {**cfg, "documents": False}
    with blaming(place("cfg")):
        _check_cfg(cfg)
    labels = cfg["labels"]
    with blaming(place("model"), or_config=True):
        if "model" in parts:
            model = read_weights(model, unpack(parts["model"]))
            check_weights(model, len(labels))
        elif tagger.is_initialized(model) and labels != old:
            raise ValueError(f"it is left out, and the weights in use are not for {labels}")
    with blaming(place("words"), or_config="words" not in parts):
        if "words" in parts:
            edits = Edits.from_bytes(parts["words"])
        elif any([old[i]] != labels[i : i + 1] for e in edits.words.values() for i in e.labels):
            raise ValueError(f"it is left out, and the added words are not for {labels}")
        vectors = tagger.get_lexicon(model).vectors
        edits.check(len(labels), vectors.shape[1] if tagger.is_initialized(model) else None)
    return State(cfg, model, edits)


def _check_cfg(cfg: dict[str, Any]) -> None:
    labels = cfg["labels"]
    if labels != list(dict.fromkeys(map(check_label, labels))):
        raise ValueError(f"its labels, {labels!r}, are not a list of different names")
    # Further out, the scores' arithmetic overflows.
    if not 0.01 <= cfg["temperature"] <= 100:
        raise ValueError(f"its temperature, {cfg['temperature']}, is not from 0.01 to 100")
    if not MIN_CEILING <= cfg.get("ceiling", 1.0) <= 1:
        raise ValueError(f"its ceiling, {cfg['ceiling']}, is not from {MIN_CEILING} to 1")
