"""What annotation tools add to a text and its spans: answers, annotators, and stale fields."""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ....textio.jsonlines import JsonObject
from ...report import Finding
from ...source import SourceFile, quote
from .items import Item, flatten, is_json, is_piped, read_items

DIALECTS = ("json", "table", "cluener", "doccano", "label-studio", "prodigy", "tagged")
_DOCCANO_KEYS = ("entities", "label", "labels", "annotations")
# The field in which `suggest` leaves the checksum of the spans that it proposed.
SUGGESTED = "cn_lattice_checksum"
_TASK_KEYS = ("annotations", "completions", "predictions")
# Chinese has no spaces, so a text may start or end with a link. A file's name may be Chinese too.
_URL = re.compile(r"/data/\S+|[a-z][a-z0-9+.-]*://([!-~]+|\S+\.[a-z]{2,5})")


def name_dialect(source: SourceFile, wanted: str | None) -> str:
    """Go by the first object that only one tool could have written."""
    if not is_json(source.head):
        if wanted not in (None, "table"):
            remedy = "Check the file. Or leave out `format`."
            raise source.error(None, f"this is not JSON, as {wanted} is. {remedy}")
        return "lines of text and spans" if is_piped(source.head) else "table"
    found = next(filter(None, (_recognize(item.data) for item in read_items(source))), None)
    if found and wanted in ("cluener", "label-studio", "prodigy") and found != wanted:
        raise source.refuse_shape(found)
    if found in ("label-studio", "prodigy") or wanted in (None, "table"):
        return found or "json"
    return wanted or "json"


def _recognize(data: JsonObject) -> str | None:
    if isinstance(data.get("label"), dict):
        return "cluener"
    if _is_task(data) or "annotation_id" in data or any(map(_is_region_list, data.values())):
        return "label-studio"
    if "ents" in data and data.keys().isdisjoint(_DOCCANO_KEYS):
        return "tagged"
    for key in _DOCCANO_KEYS:
        if isinstance(spans := data.get(key), list) and spans:
            is_usual = not isinstance(spans[0], dict) or "start_offset" in spans[0]
            return "doccano" if is_usual or is_export(data) else "json"
    if "_input_hash" in data or data.get("answer") in ("accept", "reject", "ignore"):
        return "prodigy"
    spans = data.get("spans")
    if isinstance(spans, list) and spans:
        is_plain = isinstance(spans[0], dict) and spans[0].keys() >= {"start", "end", "label"}
        return "prodigy" if is_plain and "text" in data else "json"
    return None


def _is_task(data: JsonObject) -> bool:
    return isinstance(data.get("data"), dict) and not data.keys().isdisjoint(_TASK_KEYS)


def list_task_texts(source: SourceFile) -> list[str]:
    """Return the texts of a file of Label Studio's tasks, annotated or not. Others have none."""
    if not source.path.name.lower().endswith(".json") or not is_json(source.head):
        return []
    tasks = [item.data for item in read_items(source)]
    texts = [task["data"].get("text") if _is_task(task) else None for task in tasks]
    return texts if all(isinstance(text, str) for text in texts) else []  # type: ignore[return-value]


def is_export(data: JsonObject) -> bool:
    """doccano itself wrote it, so its offsets are a browser's."""
    return "Comments" in data or "annotation_approver" in data


def _is_region_list(value: Any) -> bool:
    """Tell JSON-MIN's spans, which are under whatever name the labelling interface has."""
    return isinstance(value, list) and any(
        isinstance(region, dict) and "start" in region and region.keys() & {"labels", "taxonomy"}
        for region in value
    )


def read_tasks(source: SourceFile, dialect: str) -> Iterator[Item]:
    """Yield an item for each annotation that counts, with the fields of nested objects added."""
    seen: Counter[str] = Counter()
    is_as_suggested = set()
    for number, item in enumerate(read_items(source)):
        checksum = item.data.get(SUGGESTED)
        is_as_suggested.add(bool(checksum) and checksum == sum_spans(item.data.get("label")))
        if dialect == "label-studio":
            items = _read_label_studio(source, item._replace(task=(str(source.path), number)))
        elif dialect == "prodigy":
            items = _read_prodigy(source, item)
        else:
            items = [_read_plain(source, item, dialect, seen)]
        yield from (found._replace(data=flatten(found.data)) for found in items)
    if is_as_suggested == {True}:
        source.note(Finding.UNCORRECTED, None, "every span is as the model suggested it")


def sum_spans(spans: Any) -> str:
    """It starts with a letter, so that no tool takes it for a number."""
    parts = sorted(map(json.dumps, spans)) if isinstance(spans, list) else None
    return f"c{zlib.crc32(repr(parts).encode()):08x}"


def _read_plain(source: SourceFile, item: Item, dialect: str, seen: Counter[str]) -> Item:
    data = item.data
    # Its older exports have the text under "data".
    is_doccano = dialect == "doccano" or is_export(data) or ("data" in data and "text" not in data)
    has_own = any(isinstance(data.get(key), list) for key in _DOCCANO_KEYS)
    if is_doccano and has_own and source.options.keys.get("spans") != "ents":
        # doccano hands imported fields back, so beside its own spans, our "ents" is out of date.
        data = {key: value for key, value in data.items() if key != "ents"}
    if not (source.has_siblings and "id" in data and not data.keys().isdisjoint(_DOCCANO_KEYS)):
        return item._replace(data=data)
    # doccano writes a file for each member of a project, each with every text.
    seen[name := repr(data["id"])] += 1
    return Item(item.line, data, (name, seen[name]), may_be_idle=True)


def _read_prodigy(source: SourceFile, item: Item) -> list[Item]:
    data, text = item.data, item.data.get("text")
    if (answer := data.get("answer", "accept")) != "accept":
        source.note(Finding.REJECTED, item.line, f"{quote(text)} has the answer {answer!r}")
        return []
    spans = data.get("spans") or []
    if isinstance(spans, list):
        spans = [
            s for s in spans if not isinstance(s, dict) or s.get("answer", "accept") == "accept"
        ]
    fields = {"text": text, "spans": spans, "unknown": data.get("unknown")}
    if data.get("_view_id") == "ner" and isinstance(text, str) and text:
        # A yes to one suggestion says nothing about the rest of the text.
        fields["unknown"] = [[0, len(text)]]
    task = repr(data["_input_hash"]) if "_input_hash" in data else None
    return [Item(item.line, fields if "text" in data else {**data, "spans": spans}, task)]


def _read_label_studio(source: SourceFile, item: Item) -> list[Item]:
    data, annotations = item.data, []
    if isinstance(fields := data.get("data"), dict):
        annotations = _list_objects(source, item, data.get("annotations", data.get("completions")))
        done = [a for a in annotations if not a.get("was_cancelled") and not a.get("skipped")]
        done = [a for a in done if a.get("ground_truth")] or done
        results = [
            list(filter(_is_span, _list_objects(source, item, a.get("result")))) for a in done
        ]
        targets = {str(region.get("to_name")) for result in results for region in result}
        if len(targets) > 1:
            cause = f"the spans are on several texts, {sorted(targets)}"
            raise source.error(item.line, f"{cause}. Export one a task.")
        opinions = [[region.get("value") for region in result] for result in results]
    else:
        fields = data
        regions = [region for part in data.values() if _is_region_list(part) for region in part]
        is_done = regions or data.get("annotation_id") or data.get("label") == []
        opinions = [regions] if is_done else []
        if "annotation_id" in data and "id" in data:
            item = item._replace(task=(str(source.path), repr(data["id"])))
    strings = {key: value for key, value in fields.items() if isinstance(value, str)}
    texts = {key: value for key, value in strings.items() if not _URL.fullmatch(value)}
    if len(texts) < len(strings) and (not texts or "text" in strings.keys() - texts.keys()):
        link = quote(next(value for key, value in strings.items() if key not in texts))
        remedy = 'Import the texts themselves, without valueType="url".'
        raise source.error(item.line, f"the task holds a link, {link}, and not its text. {remedy}")
    if not opinions:
        kind = Finding.REJECTED if annotations else Finding.UNLABELLED
        shown = quote(texts.get("text") or max(texts.values(), key=len, default=""))
        source.note(kind, item.line, f"{shown} has no finished annotation")
    extra = {"unknown": data.get("unknown")}
    return [item._replace(data=texts | extra | {"label": _label_regions(r)}) for r in opinions]


def _list_objects(source: SourceFile, item: Item, values: Any) -> list[JsonObject]:
    if values and not (isinstance(values, list) and all(isinstance(v, dict) for v in values)):
        cause = f"annotations and results must be lists of objects, not {quote(values)}"
        raise source.error(item.line, f"{cause}. Export the project again.")
    return values or []


def _is_span(region: JsonObject) -> bool:
    """A result may also hold relations, choices, notes, and a taxonomy of the whole text."""
    if region.get("type") == "taxonomy":
        return isinstance(region.get("value"), dict) and "start" in region["value"]
    return str(region.get("type", "labels")).endswith("labels")


def _label_regions(regions: list[Any]) -> list[Any]:
    """A taxonomy's path is the label of a region that has no other."""
    objects = [region for region in regions if isinstance(region, dict)]
    labelled = {repr([r.get("start"), r.get("end")]) for r in objects if r.get("labels")}
    spans = []
    for region in regions:
        paths = isinstance(region, dict) and not region.get("labels") and region.get("taxonomy")
        if not isinstance(paths, list):
            spans.append(region)
        elif repr([region.get("start"), region.get("end")]) not in labelled:
            labels = ["/".join(map(str, p)) if isinstance(p, list) else p for p in paths]
            spans.append({**region, "labels": labels, "taxonomy": None})
    return spans
