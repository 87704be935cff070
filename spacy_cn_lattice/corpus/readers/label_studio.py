"""Label Studio's JSON and JSON-MIN exports."""

from collections.abc import Iterator
from typing import Any

from ...types import Record
from ..jsonfile import Item, read_items
from ..records import RawSpan, align, make_record
from ..report import Finding
from ..source import SourceFile, quote

_BOOKKEEPING = {"created_at", "updated_at", "annotator"}


def read(source: SourceFile) -> Iterator[Record]:
    source.announce("label-studio")
    for item in read_items(source):
        if isinstance(item.data.get("data"), dict):
            yield from _read_task(item)
        else:
            yield from _read_minimal(item)


def is_region_list(value: Any) -> bool:
    """Tell JSON-MIN's spans, which are under whatever name the labelling interface has."""
    return isinstance(value, list) and any(isinstance(v, dict) and "labels" in v for v in value)


def _read_minimal(item: Item) -> Iterator[Record]:
    text = _find_text(item, item.data, set())
    lists = filter(is_region_list, item.data.values())
    spans = [span for regions in lists for span in item.to_spans(regions)]
    if spans or item.data.get("annotation_id") or item.data.get("label") == []:
        yield item.to_record(text, spans)
    else:
        item.source.note(Finding.UNLABELLED, item.line, f"{quote(text)} was never annotated")


def _read_task(item: Item) -> Iterator[Record]:
    annotations = _objects(item, item.data.get("annotations", item.data.get("completions")))
    done = [a for a in annotations if not a.get("was_cancelled") and not a.get("skipped")]
    done = [a for a in done if a.get("ground_truth")] or done
    results = [[r for r in _objects(item, a.get("result")) if _is_span(r)] for a in done]
    targets = {str(region.get("to_name")) for result in results for region in result}
    text = _find_text(item, item.data["data"], targets)
    if not done:
        kind = Finding.REJECTED if annotations else Finding.UNLABELLED
        item.source.note(kind, item.line, f"{quote(text)} has no finished annotation")
        return
    opinions = [
        {span._replace(text=None) for span in align(item.source, text, _to_spans(item, result))}
        for result in results
    ]
    agreed = set.intersection(*opinions)
    disputed = sorted(set.union(*opinions) - agreed)
    for span in disputed:
        message = f"only some annotations have {span.label} {quote(text[span.start : span.end])}"
        item.source.note(Finding.DISPUTED, item.line, message)
    yield make_record(item.source, item.line, text, sorted(agreed), [s[:2] for s in disputed])


def _objects(item: Item, values: Any) -> list[dict[str, Any]]:
    values = item.expect(values or [], list, "annotations and results")
    return [item.expect(value, dict, "an annotation or result") for value in values]


def _is_span(region: dict[str, Any]) -> bool:
    """A result may also hold relations, choices and notes."""
    return str(region.get("type", "labels")).endswith("labels")


def _to_spans(item: Item, regions: list[dict[str, Any]]) -> list[RawSpan]:
    return item.to_spans([region.get("value") for region in regions])


def _find_text(item: Item, fields: dict[str, Any], targets: set[str]) -> str:
    """Find the text, whose field has whatever name the imported data gave it."""
    if len(targets) > 1:
        raise item.error(f"the spans are on several texts, {sorted(targets)}. Export one a task.")
    strings = [k for k, v in fields.items() if v and isinstance(v, str) and k not in _BOOKKEEPING]
    for key in [*targets, "text", *(strings if len(strings) == 1 else [])]:
        if isinstance(fields.get(key), str):
            return fields[key]
    raise item.error(f'cannot tell which of {quote(list(fields))} is the text. Name it "text".')
