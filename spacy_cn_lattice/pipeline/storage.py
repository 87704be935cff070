"""What a component saves: three parts, as files in a folder or as fields of one message.

cfg    JSON: the format version, labels, calibration, any changed settings, and the checksums
model  Thinc's msgpack: the weights and the lexicon
words  msgpack: the words added and removed after training

For Markov logic, `model` is the rules as text, and `words` is what it knows of names. Format 1
differs only in that `cfg` has no checksum of its own, and no ceiling. A model that was first saved
in it keeps `"int8": false` in its `cfg`. One that was first saved in format 1 or 2 keeps
`"documents": false`, which turns `consistent` and `unwrap` off unless they are set.
"""

import json
import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, Self

import srsly

from ..errors import InputError
from ..layers.loading import REMEDY, blaming
from ..textio.files import replacing
from .settings import Changes, Configured, find_config, write_changes

FORMAT_VERSION = 3
_PARTS = ("model", "words")


class Saved(NamedTuple):
    cfg: dict[str, Any]
    parts: dict[str, Any]  # bytes; a model that is to be loaded may be unpacked already
    version: int = FORMAT_VERSION


class Stored(Configured):
    """spaCy's four methods of saving and loading, for a component that has these two."""

    name: str

    @abstractmethod
    def _save(self) -> Saved: ...

    @abstractmethod
    def _load(self, saved: Saved, place: Callable[[str], str]) -> None:
        """Check all, then change the component. `place` names a part for an error."""

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return srsly.msgpack_dumps(self._pack(self._list_changes(), set(exclude)))

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        folder, changes, files = Path(path), self._list_changes(), {}
        if changes and (config := find_config(folder)):
            write_changes(self, config["components"][folder.name])
            changes, files = {}, {folder.parent / "config.cfg": config.to_bytes(interpolate=False)}
        files |= {folder / name: data for name, data in self._pack(changes, set(exclude)).items()}
        # No file replaces its old version until all are written.
        with ExitStack() as stack:
            for target, data in files.items():
                stack.enter_context(replacing(target)).write_bytes(data)

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with blaming(f"The message of {self.name}'s bytes"):
            parts = dict(srsly.msgpack_loads(bytes_data))
        return self._restore(parts.__getitem__, lambda name: f"Part {name} of {self.name}", exclude)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        return self._restore(
            lambda name: Path(path, name).read_bytes(), lambda name: str(Path(path, name)), exclude
        )

    def _restore(
        self, read: Callable[[str], bytes], place: Callable[[str], str], exclude: Iterable[str]
    ) -> Self:
        saved = _unpack(read, place, set(exclude))
        changes = saved.cfg.pop("changes", {})
        self._load(saved, place)
        self._apply_changes(changes)
        return self

    def _pack(self, changes: Changes, exclude: set[str]) -> dict[str, bytes]:
        saved = self._save()
        cfg = {**saved.cfg, "changes": changes} if changes else saved.cfg
        parts = {name: data for name, data in saved.parts.items() if name not in exclude}
        checksums = {name: zlib.crc32(data) for name, data in parts.items()}
        checksums["cfg"] = _sum_cfg(cfg, parts)
        header = {"format": FORMAT_VERSION, **cfg, "checksums": checksums}
        return {**parts, "cfg": json.dumps(header, indent=2).encode()}


def _sum_cfg(cfg: dict[str, Any], names: Iterable[str]) -> int:
    """Sum the content and not the bytes, which an editor or git may respace."""
    return zlib.crc32(json.dumps([cfg, sorted(names)], sort_keys=True).encode())


def _unpack(read: Callable[[str], bytes], place: Callable[[str], str], exclude: set[str]) -> Saved:
    def read_part(name: str) -> bytes:
        try:
            return read(name)
        except (FileNotFoundError, KeyError):
            raise InputError(f"{place(name)} is missing. {REMEDY}") from None

    data = read_part("cfg")
    with blaming(place("cfg")):
        cfg = json.loads(data)
        version = int(cfg.pop("format"))
    if version > FORMAT_VERSION:
        raise InputError(
            f"{place('cfg')} has format version {version}, which is newer than the "
            f"{FORMAT_VERSION} that this spacy-cn-lattice reads. Upgrade spacy-cn-lattice."
        )
    with blaming(place("cfg")):
        checksums = cfg.pop("checksums")
        own = checksums.pop("cfg", None)
        if checksums.keys() - _PARTS:
            raise ValueError(f"it lists the parts {list(checksums)}")
        if (version, own) != (1, None) and own != _sum_cfg(cfg, checksums):
            raise ValueError("its checksum is wrong")
    parts = {name: read_part(name) for name in checksums if name not in exclude}
    for name, data in parts.items():
        with blaming(place(name)):
            if zlib.crc32(data) != checksums[name]:
                raise ValueError("its checksum is wrong")
    return Saved(cfg, parts, version)
