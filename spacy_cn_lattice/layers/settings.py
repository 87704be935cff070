"""Attributes that come from the config. Thinc would replace them by the saved ones, in silence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import srsly
from thinc.api import Model, deserialize_attr, serialize_attr

from ..errors import InputError


@dataclass(frozen=True, eq=False)
class Setting:
    """Loading keeps the config's value. If the weights depend on it, another is refused."""

    value: Any
    fixed_by: str | None = None  # then, the argument in the config that gives it


@serialize_attr.register(Setting)
def _serialize(_: Any, setting: Setting, name: str, model: Model) -> bytes:
    return srsly.msgpack_dumps(setting.value)


@deserialize_attr.register(Setting)
def _deserialize(setting: Setting, data: bytes, name: str, model: Model) -> Setting:
    saved: Any = srsly.msgpack_loads(data)
    if setting.fixed_by and not np.array_equal(saved, setting.value):
        raise InputError(f"{model.name} was trained with another `{setting.fixed_by}`")
    return setting
