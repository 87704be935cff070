"""Loading weights in three steps, so that a failure changes nothing: read, check, and adopt."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from thinc.api import Model

from ..errors import InputError
from .ops import set_weights
from .settings import Setting
from .tagger import find_chars, is_initialized, keep_on_cpu
from .traits import ModelTraits, Sizes, Traits, get_traits

REMEDY = "Copy or install the pipeline again."


@contextmanager
def blaming(place: str, *, or_config: bool = False, remedy: str = REMEDY) -> Iterator[None]:
    """Damaged data can make its reader raise anything, so turn all into one kind of error."""
    try:
        yield
    except Exception as error:
        cause = str(error).rstrip(".")[:300] if isinstance(error, ValueError) else repr(error)[:300]
        if or_config:
            raise InputError(
                f"{place} is damaged, or does not hold the model that the config describes: "
                f"{cause}. Load a whole copy, with the settings that it was trained with."
            ) from error
        raise InputError(f"{place} is truncated or damaged: {cause}. {remedy}") from error


def read_weights(model: Model, message: dict[str, Any]) -> Model:
    """Return a copy of the model that holds what `Model.to_dict` wrote."""
    loaded = keep_on_cpu(model.copy())
    layers, saved = list(loaded.walk()), message["nodes"]
    # Thinc restores layers by position alone, so check that they are the config's layers.
    if [layer.name for layer in layers] != [node["name"] for node in saved]:
        raise ValueError("it has other layers")
    for layer, node, attrs, params in zip(
        layers, saved, message["attrs"], message["params"], strict=True
    ):
        if node["dims"].keys() != set(layer.dim_names) or any(
            layer.has_dim(dim) and layer.get_dim(dim) != size for dim, size in node["dims"].items()
        ):
            raise ValueError(f"its {layer.name} has the sizes {node['dims']}")
        if "traits" in layer.attrs and not _has_same_fields(layer, attrs, params):
            raise ValueError(f"its {layer.name} holds {sorted([*attrs, *params])}")
    return loaded.from_dict({**message, "nodes": [{**node, "refs": {}} for node in saved]})


def _has_same_fields(layer: Model, attrs: dict, params: dict) -> bool:
    """A setting may be missing, as it is from files older than itself."""
    settings = {name for name, value in layer.attrs.items() if isinstance(value, Setting)}
    learnt = {
        name
        for name, value in layer.attrs.items()
        if not (callable(value) or isinstance(value, Setting | Traits | ModelTraits))
    }
    return attrs.keys() - settings == learnt and params.keys() == set(layer.param_names)


def check_weights(model: Model, n_labels: int) -> None:
    """Raise ValueError unless every shape and index is one that the compiled loops can follow."""
    layers = [layer for layer in model.walk(order="dfs_post") if "traits" in layer.attrs]
    if not is_initialized(model):
        if any(layer.has_param(name) for layer in layers for name in layer.param_names):
            raise ValueError("only some of its layers have weights")
        return
    chars = find_chars(model)
    sizes = Sizes(chars.attrs["lexicon"], n_labels, chars.maybe_get_dim("nO") or 0)
    for layer in layers:
        if check := get_traits(layer).check:
            check(layer, sizes)


def adopt_weights(model: Model, loaded: Model) -> None:
    """The layers stay the same objects, because other components may hold them."""
    for layer, source in zip(model.walk(), loaded.walk(), strict=True):
        layer.attrs.update(source.attrs)
        layer.shims[:] = source.shims
        for dim in filter(source.has_dim, source.dim_names):
            layer.set_dim(dim, source.get_dim(dim))
        for name in source.param_names:
            if source.has_param(name):
                set_weights(layer, name, source.get_param(name))  # type: ignore[arg-type]
            else:
                layer.set_param(name, None)
