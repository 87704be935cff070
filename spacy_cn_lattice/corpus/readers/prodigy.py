"""Prodigy's `db-out`: a text, its `spans` and an `answer`."""

from collections.abc import Iterator

from ...types import Record
from ..jsonfile import read_items
from ..records import make_record
from ..report import Finding
from ..source import SourceFile, quote


def read(source: SourceFile) -> Iterator[Record]:
    source.announce("prodigy")
    for item in read_items(source):
        text = item.get_text()
        answer = item.data.get("answer", "accept")
        if answer != "accept":
            source.note(Finding.REJECTED, item.line, f"{quote(text)} has the answer {answer!r}")
            continue
        spans = item.to_spans(item.data.get("spans") or [])
        if item.data.get("_view_id") == "ner" and text:
            # A yes to one suggestion says nothing about the rest of the text.
            yield make_record(source, item.line, text, spans, [(0, len(text))])
        else:
            yield item.to_record(text, spans)
