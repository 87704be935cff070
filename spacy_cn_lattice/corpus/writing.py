"""Records to a DocBin, a folder of DocBins, BMES, BIO, or an annotation tool's tasks."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from ..errors import InputError, check_choice
from ..textio.batches import batch_by_size
from ..textio.files import check_outputs, replacing
from ..textio.jsonlines import JsonObject, encode_objects, encode_value
from ..types import Mention, Record
from .pairs import read_pairs
from .readers.structured.fields import get_hint
from .readers.structured.tools import SUGGESTED, sum_spans
from .reading import AnyCorpus, read_corpus
from .report import Report
from .tags import UNKNOWN_TAG

SHARD_CHARS = 500_000
_SHARD_NAME = re.compile(r"part-\d{5,}\.spacy")
_SUFFIXES = {".spacy": "spacy", ".bmes": "bmes", ".bio": "bio"}
_SUFFIXES |= {".jsonl": "doccano", ".json": "label-studio", "": "shards"}
# What would end a line, or not survive in one. The column reader undoes the escape.
_UNSAFE = re.compile(r"[^\S \u3000]|[\0-\x1f\ufeff]")
_DOCCANO_KEYS = {"text", "offsets", "unknown", "data", "Comments", "relations", SUGGESTED}
_DOCCANO_KEYS |= {"filename", "upload_name", "example_uuid", "#line_number", "cls"}
# Numbers that doccano's database refuses, or its export rounds.
_INEXACT = re.compile(r"NaN|Infinity|\d{19}|\.\d{11}|\d[eE][-+]?\d")


class Task(NamedTuple):
    """A text with proposed spans, as doccano and Label Studio import it."""

    record: Record
    fields: JsonObject  # the user's own, such as an id
    scores: Mapping[Mention, float]


def _write_doccano(tasks: Iterable[Task], path: Path) -> None:
    """It reads lines as a table, and imports none if a column has a gap, which becomes NaN."""
    tasks = list(tasks)
    names = _rename({key: key for task in tasks for key in task.fields}, _is_doccanos)
    columns = {name: _even([t.fields.get(key) for t in tasks]) for name, key in names.items()}
    lines = (
        _sign(_to_doccano(task.record)) | {name: column[i] for name, column in columns.items()}
        for i, task in enumerate(tasks)
    )
    _write_lines(lines, path)


def _sign(line: JsonObject) -> JsonObject:
    """Let a reader tell whether anybody has corrected the spans."""
    return line | {SUGGESTED: sum_spans(line["label"])}


def _write_lines(objects: Iterable[JsonObject], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(encode_objects([data]) for data in objects)


def _is_doccanos(key: str) -> bool:
    """Tell a key that doccano would obey or overwrite, or that would be read back as spans."""
    return key in _DOCCANO_KEYS or bool(get_hint("spans", key))


def _even(values: list) -> list:
    """Return values of one type, as JSON in strings if they have none that survives in a table."""
    kinds = {type(value) for value in values}
    if len(kinds - {NoneType}) == 1 and (kind := (kinds - {NoneType}).pop()) in (str, list, dict):
        values, kinds = [kind() if value is None else value for value in values], {kind}
    if len(kinds) == 1 and (kinds == {str} or not _INEXACT.search(encode_value(values))):
        return values
    return [v if isinstance(v, str) else "" if v is None else encode_value(v) for v in values]


def _write_label_studio(tasks: Iterable[Task], path: Path) -> None:
    """It takes one JSON array, and no JSON lines."""
    with path.open("wb") as file:
        file.write(b"[")
        for i, task in enumerate(tasks):
            file.write((b",\n" if i else b"\n") + encode_objects([_to_label_studio(task)])[:-1])
        file.write(b"\n]\n")


TOOLS: dict[str, Callable[[Iterable[Task], Path], None]] = {
    "doccano": _write_doccano,
    "label-studio": _write_label_studio,
}


def describe_interface(labels: Iterable[str]) -> str:
    """Label Studio shows a prediction only if the project has its names and its label."""
    return "\n".join(
        [
            "Give the Label Studio project this code, under Settings, Labeling Interface:",
            "<View>",
            '  <Labels name="label" toName="text">',
            *(f"    <Label value={quoteattr(label)}/>" for label in sorted(set(labels))),
            "  </Labels>",
            '  <Text name="text" value="$text"/>',
            "</View>",
        ]
    )


def _to_doccano(record: Record) -> JsonObject:
    """doccano counts as a browser does. A field says so to whoever reads the file next."""
    units: Sequence[int] = range(len(record.text) + 1)
    if max(record.text, default="") > "\uffff":
        units = [0, *accumulate(1 + (char > "\uffff") for char in record.text)]
    spans = [(units[start], units[end], label) for start, end, label in _list_spans(record)]
    return {"text": record.text, "label": spans, "offsets": "utf16", "unknown": record.unknown}


def _to_label_studio(task: Task) -> JsonObject:
    """Unlike doccano, its editor counts an emoji as one character."""
    text, regions = task.record.text, []
    for i, span in enumerate(_list_spans(task.record), 1):
        value = {"start": span.start, "end": span.end, "text": text[span.start : span.end]}
        region: JsonObject = {"id": f"span{i}", "from_name": "label", "to_name": "text"}
        region |= {"type": "labels", "value": value | {"labels": [span.label]}}
        if span in task.scores:
            region["score"] = round(task.scores[span], 4)
        regions.append(region)
    return {
        "data": {"text": text} | _rename(task.fields, "text".__eq__),
        "predictions": [{"model_version": "cn-lattice", "result": regions}],
    }


def _list_spans(record: Record) -> list[Mention]:
    """Of two spans with the same offsets, the first is the entity when this is read again."""
    return sorted([*record.mentions, *record.overlapping], key=lambda span: span[:2])


def _rename(fields: JsonObject, is_reserved: Callable[[str], bool]) -> JsonObject:
    renamed = {}
    for key, value in fields.items():
        name = key
        while is_reserved(name) or (name != key and name in fields):
            name = f"input_{name}"
        renamed[name] = value
    return renamed


def write_corpus(records: AnyCorpus, path: str | Path, *, to: str | None = None) -> str:
    """Write the records, and return the format's name. On failure `path` stays as it was."""
    path = Path(path)
    to = choose_format(path, to)
    if isinstance(records, str | PathLike):
        records = read_corpus(records, exclude=path if Path(records).is_dir() else None)
        check_outputs([path], inputs=records.files, replace="folders")
    with replacing(path) as scratch:
        WRITERS[to](read_pairs(records, Report()), scratch)
        if path.is_dir():
            # A folder cannot be renamed over another. This one goes when the scratch folder does.
            path.rename(scratch.with_name("earlier"))
    return to


def write_docbin(records: Iterable[Record], path: Path) -> None:
    from . import docbin  # The other formats need no spaCy.

    docbin.write(records, path)


def _write_shards(records: Iterable[Record], folder: Path) -> None:
    folder.mkdir()
    for i, shard in enumerate(batch_by_size(records, lambda r: len(r.text), SHARD_CHARS)):
        write_docbin(shard, folder / f"part-{i:05}.spacy")


def _write_columns(letters: str, records: Iterable[Record], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(_render_columns(letters, record) for record in records)


def _render_columns(letters: str, record: Record) -> str:
    """`letters` mark a mention's first, inner and last characters, and one that stands alone."""
    first, inner, last, alone = list(letters)
    tags = ["O"] * len(record.text)
    for start, end in record.unknown:
        tags[start:end] = [UNKNOWN_TAG] * (end - start)
    for start, end, label in record.mentions:
        if re.search(r"\s", label):
            raise InputError(
                f"The label {label!r} has a space, which would make another column. Rename it, "
                "or write .jsonl or .spacy."
            )
        marks = alone if end - start == 1 else first + inner * (end - start - 2) + last
        tags[start:end] = [f"{mark}-{label}" for mark in marks]
    units = (f"<U+{ord(char):04X}>" if _UNSAFE.match(char) else char for char in record.text)
    return "".join(f"{unit} {tag}\n" for unit, tag in zip(units, tags, strict=True)) + "\n"


WRITERS: dict[str, Callable[[Iterable[Record], Path], None]] = {
    "spacy": write_docbin,
    "shards": _write_shards,
    "bmes": partial(_write_columns, "BMES"),
    "bio": partial(_write_columns, "BIIB"),
    "doccano": lambda records, path: _write_lines(map(_to_doccano, records), path),
    "label-studio": lambda records, path: _write_label_studio(
        (Task(r, {}, {}) for r in records), path
    ),
}


def choose_format(path: Path, to: str | None, choices: Collection[str] = WRITERS) -> str:
    """Go by the name unless `to` says, and check that the format can be written there."""
    suffixes = {suffix: name for suffix, name in _SUFFIXES.items() if name in choices}
    suffix = "" if path.is_dir() else path.suffix.lower()
    if not (to := check_choice("to", to, choices) or suffixes.get(suffix)):
        named = ", ".join(f"{end or 'a folder'} for {name}" for end, name in suffixes.items())
        raise InputError(f"Cannot tell what to write to {path}. Name it {named}. Or give `to`.")
    if path.exists() and not (path.is_dir() if to == "shards" else path.is_file()):
        needed = "a folder" if to == "shards" else "a regular file"
        raise InputError(f"{path} is not {needed}, which {to} output needs. Choose another name.")
    if path.is_dir():
        for child in sorted(path.iterdir()):
            is_litter = child.name == ".DS_Store"
            if not is_litter and not (child.is_file() and _SHARD_NAME.fullmatch(child.name)):
                raise InputError(
                    f"Shards replace their whole folder, but {path} holds {child.name}. Name a "
                    "new folder, or a .spacy file."
                )
    return to
