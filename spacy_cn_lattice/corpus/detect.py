"""Telling a file's format from its content."""

import re
from collections import Counter

from .layout import find_layout
from .readers import brat, chunks, docbin, inline, parallel, people_daily, rows
from .readers.structured import items
from .source import SourceFile
from .tags import parse_tag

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
        remedy = 'Save it as UTF-8 text. Or try `encoding="utf-16-le"`.'
        raise source.error(None, f"the file holds NUL bytes. {remedy}")
    if items.is_json(head):
        return "json"
    markup = inline.find_markup(head)
    if markup is inline.YEDDA:
        return "yedda"
    if source.partner and not is_ann:
        return "parallel"
    if columns := rows.find_columns(head):
        return "lac" if rows.is_lac(head, columns) else "rows"
    if items.is_piped(head) or items.is_table(head):
        return "table"
    if format := _detect_slashes(head):
        return format
    if parallel.holds_only_tags(head) and any(len(line.split()) > 2 for line in head):
        return "parallel"
    if find_layout(head) and not (markup and _is_running_text(head)):
        return "columns"
    if markup:
        return "inline"
    if is_ann:
        return "brat" if re.match(r"[TREAMN#*]\d*\t", head[0]) else "yedda"
    return None


def _is_running_text(head: list[str]) -> bool:
    """Running text may have a 0 or an O between spaces, but a column file has a tag at its end."""
    return 2 * sum(not parse_tag(re.split(r"[\s,;|]", line.strip())[-1]) for line in head) > len(
        head
    )


def _detect_slashes(head: list[str]) -> str | None:
    slashed = [line for line in head if _SLASH_END.search(line) and not _COLUMN_END.search(line)]
    if 2 * len(slashed) < len(head):
        return None
    tags = Counter(tag for line in head for tag in chunks.SLASH_TAG.findall(line))
    has_marks = any(people_daily.LINE_ID.match(line) for line in head)
    has_pos = sum(tags[tag] for tag in _COMMON_POS) > tags["o"] + tags["O"]
    has_groups = not tags["o"] and any(re.search(r"/[a-z]+\]/?[a-z]", line) for line in head)
    return "people-daily" if has_marks or has_pos or has_groups else "chunks"
