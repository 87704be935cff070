"""Texts with proposed spans, as doccano and Label Studio import them."""

from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import quoteattr

from ..textio.jsonlines import JsonObject, encode_objects
from ..types import Mention, Record


class Task(NamedTuple):
    record: Record
    fields: JsonObject  # the user's own, such as an id
    scores: Mapping[Mention, float]


def write_doccano(tasks: Iterable[Task], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(encode_objects([_to_doccano(task)]) for task in tasks)


def write_label_studio(tasks: Iterable[Task], path: Path) -> None:
    """It takes one JSON array, and no JSON lines."""
    with path.open("wb") as file:
        file.write(b"[")
        for i, task in enumerate(tasks):
            file.write((b",\n" if i else b"\n") + encode_objects([_to_label_studio(task)])[:-1])
        file.write(b"\n]\n")


TOOLS: dict[str, Callable[[Iterable[Task], Path], None]] = {
    "doccano": write_doccano,
    "label-studio": write_label_studio,
}
TOOL_SUFFIXES = {".jsonl": "doccano", ".json": "label-studio"}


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


def _to_doccano(task: Task) -> JsonObject:
    record, spans = task.record, _list_spans(task.record)
    data: JsonObject = {"text": record.text, "label": spans}
    if any(char > "\uffff" for char in record.text):
        # doccano counts as a browser does. The field says so to whoever reads the file next.
        units = [0, *accumulate(1 + (char > "\uffff") for char in record.text)]
        data |= {
            "label": [(units[s], units[e], label) for s, e, label in spans],
            "offsets": "utf16",
        }
    if record.unknown:
        data["unknown"] = record.unknown
    return data | _rename(task.fields, "text", "label", "offsets", "unknown")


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
        "data": {"text": text} | _rename(task.fields, "text"),
        "predictions": [{"model_version": "cn-lattice", "result": regions}],
    }


def _list_spans(record: Record) -> list[Mention]:
    """Of two spans with the same offsets, the first is the entity when this is read again."""
    return sorted([*record.mentions, *record.overlapping], key=lambda span: span[:2])


def _rename(fields: JsonObject, *reserved: str) -> JsonObject:
    renamed = {}
    for key, value in fields.items():
        name = key
        while name in reserved or (name != key and name in fields):
            name = f"input_{name}"
        renamed[name] = value
    return renamed
