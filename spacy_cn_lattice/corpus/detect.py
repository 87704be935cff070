"""Telling a file's format from its content."""

import re
from collections import Counter

from ..errors import advise
from .jsonfile import looks_like_json, read_items
from .layout import find_layout
from .readers import (
    brat,
    chunks,
    docbin,
    doccano,
    label_studio,
    parallel,
    people_daily,
    rows,
    yedda,
)
from .source import SourceFile, quote

_SLASH_END = re.compile(r"/[^\W\d_][\w.-]*(\]/?\w+)*\s*$")
# A label may hold a slash too: B-疾病/症状.
_COLUMN_END = re.compile(r"[\s,;][BIMELSU][-_]\S+\s*$")
_COMMON_POS = ("n", "v", "w", "u", "p", "d", "a", "m", "r", "x")


def detect_format(source: SourceFile) -> str | None:
    """Return the name of the file's reader, or None if it does not look annotated."""
    if docbin.is_docbin(source):
        return "spacy"
    head = source.head
    is_ann = source.path.name.lower().endswith(".ann")
    if any(map(brat.SPAN_LINE.match, head[:200])) or (is_ann and source.partner and not head):
        return "brat"
    if not head:
        raise source.error(None, "the file is empty. Check the path, or export it again.")
    if "\0" in head[0]:
        remedy = f"Save it as UTF-8 text{advise(', or try {}', 'encoding', 'utf-16-le')}."
        raise source.error(None, f"the file holds NUL bytes. {remedy}")
    if looks_like_json(head):
        return _detect_json(source)
    if any(yedda.CLOSING.search(line) and re.search(r"\[[@$]", line) for line in head):
        return "yedda"
    if source.partner and not is_ann:
        return "parallel"
    if columns := rows.find_columns(head):
        return "lac" if rows.is_lac(head, columns) else "rows"
    if format := _detect_slashes(head):
        return format
    if parallel.holds_only_tags(head) and any(len(line.split()) > 2 for line in head):
        return "parallel"
    if find_layout(head):
        return "columns"
    if is_ann:
        return "brat" if re.match(r"[TREAMN#*]\d*\t", head[0]) else "yedda"
    return None


def _detect_slashes(head: list[str]) -> str | None:
    slashed = [line for line in head if _SLASH_END.search(line) and not _COLUMN_END.search(line)]
    if 2 * len(slashed) < len(head):
        return None
    tags = Counter(tag for line in head for tag in chunks.SLASH_TAG.findall(line))
    has_marks = any(people_daily.LINE_ID.match(line) for line in head)
    has_pos = sum(tags[tag] for tag in _COMMON_POS) > tags["o"] + tags["O"]
    has_groups = not tags["o"] and any(re.search(r"/[a-z]+\]/?[a-z]", line) for line in head)
    return "people-daily" if has_marks or has_pos or has_groups else "chunks"


def _detect_json(source: SourceFile) -> str:
    """Go by the first object that only one tool could have written."""
    has_lists = False
    first = None
    for item in read_items(source):
        first = first or item
        data = item.data
        if isinstance(data.get("label"), dict):
            return "cluener"
        if isinstance(data.get("data"), dict) or "annotation_id" in data:
            return "label-studio"
        if any(map(label_studio.is_region_list, data.values())):
            return "label-studio"
        if "ents" in data and not data.keys() & set(doccano.SPAN_KEYS):
            return "tagged"
        if any(isinstance(data.get(key), list) and data[key] for key in doccano.SPAN_KEYS):
            return "doccano"
        if data.keys() & {"spans", "_input_hash"} or data.get("answer") == "accept":
            return "prodigy"
        has_lists |= any(isinstance(data.get(key), list) for key in doccano.SPAN_KEYS)
    if first and not has_lists:
        raise first.error(
            f"there are no spans among the fields {quote(list(first.data))}. Expected a "
            '"text" and a "label" such as [[0, 3, "PER"]].'
        )
    return "doccano"
