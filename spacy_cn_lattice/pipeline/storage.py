"""What a component saves: three parts, as files in a folder or as fields of one message.

cfg    JSON: the format version, labels and temperature, and a checksum of each other part
model  Thinc's msgpack: the weights and the lexicon
words  msgpack: the words added and removed after training

For Markov logic, `model` is the rules as text, and `words` is what it knows of names.
"""

import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import srsly
from thinc.api import Model

from ..errors import InputError
from ..lexicon.edits import Edit, Edits

FORMAT_VERSION = 1
_REMEDY = "Copy or install the pipeline again."


def pack(cfg: Mapping[str, Any], parts: dict[str, bytes]) -> dict[str, bytes]:
    checksums = {name: zlib.crc32(data) for name, data in parts.items()}
    header = {"format": FORMAT_VERSION, **cfg, "checksums": checksums}
    return {**parts, "cfg": srsly.json_dumps(header, indent=2).encode()}


def unpack(
    read: Callable[[str], bytes], place: Callable[[str], str]
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Return the cfg and the other parts, all checked. `place` names a part for an error."""

    def read_part(name: str) -> bytes:
        try:
            return read(name)
        except (FileNotFoundError, KeyError):
            raise InputError(f"{place(name)} is missing. {_REMEDY}") from None

    data = read_part("cfg")
    try:
        cfg = srsly.json_loads(data)
        version = int(cfg.pop("format"))
        checksums = cfg.pop("checksums") if version <= FORMAT_VERSION else {}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{place('cfg')} is truncated or damaged. {_REMEDY}") from None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{place('cfg')} has format version {version}, which is newer than the "
            f"{FORMAT_VERSION} that this spacy-cn-lattice reads. Upgrade spacy-cn-lattice."
        )
    parts = {name: read_part(name) for name in ("model", "words") if name in checksums}
    for name, data in parts.items():
        if zlib.crc32(data) != checksums[name]:
            raise InputError(
                f"{place(name)} is truncated or damaged: its checksum is wrong. {_REMEDY}"
            )
    return cfg, parts


def write_folder(path: Path, parts: dict[str, bytes]) -> None:
    path.mkdir(parents=True, exist_ok=True)
    for name, data in parts.items():
        (path / name).write_bytes(data)


def open_folder(path: Path) -> tuple[Callable[[str], bytes], Callable[[str], str]]:
    """Return the arguments of `unpack`."""
    return lambda name: (path / name).read_bytes(), lambda name: str(path / name)


def open_bytes(data: bytes, owner: str) -> tuple[Callable[[str], bytes], Callable[[str], str]]:
    """Return the arguments of `unpack`."""
    try:
        parts = dict(srsly.msgpack_loads(data))
    except (ValueError, TypeError):
        raise InputError(f"The bytes of {owner} are truncated or damaged.") from None
    return parts.__getitem__, lambda name: f"Part {name} of {owner}'s bytes"


def load_model(model: Model, data: bytes, place: str) -> None:
    """Thinc restores layers by position alone, so check that they are the config's layers."""
    message = srsly.msgpack_loads(data)
    nodes, saved = list(model.walk()), message["nodes"]
    if [node.name for node in nodes] != [node["name"] for node in saved] or any(
        node.has_dim(dim) and node.get_dim(dim) != size
        for node, other in zip(nodes, saved, strict=True)
        for dim, size in other["dims"].items()
    ):
        raise InputError(
            f"{place} does not hold the model that the config describes. Load it with the "
            "`model` settings that it was trained with."
        )
    model.from_dict(message)


def edits_to_bytes(edits: Edits) -> bytes:
    rows = [
        (word, labels, None if vector is None else vector.astype("<f4").tobytes(), hides)
        for word, (labels, vector, hides) in edits.words.items()
    ]
    return srsly.msgpack_dumps(rows)


def edits_from_bytes(data: bytes) -> Edits:
    return Edits(
        {
            word: Edit(
                tuple(labels), None if vector is None else np.frombuffer(vector, "<f4"), hides
            )
            for word, labels, vector, hides in srsly.msgpack_loads(data)
        }
    )
