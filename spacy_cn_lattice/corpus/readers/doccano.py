"""A text and a list of spans, as doccano exports them and as `cn-lattice tag` writes them."""

from collections.abc import Iterator

from ...types import Record
from ..jsonfile import read_items
from ..report import Finding
from ..source import SourceFile, quote

SPAN_KEYS = ("entities", "label", "labels", "annotations")


def read(source: SourceFile, format: str = "doccano") -> Iterator[Record]:
    source.announce(format)
    for item in read_items(source):
        text = item.get_text()
        values = [item.data[key] for key in SPAN_KEYS if item.data.get(key) is not None]
        if not values and item.data.get("ents") is not None:
            # doccano hands imported fields back, so beside its own spans, "ents" is out of date.
            values = [item.data["ents"]]
        if not values:
            source.note(Finding.UNLABELLED, item.line, f"{quote(text)} has no list of spans")
            continue
        # Beside "entities", a "label" may be the class of the whole text.
        lists = [value for value in values[1:] if isinstance(value, list)]
        lists = [value for value in lists if not all(isinstance(v, str) for v in value)]
        yield item.to_record(text, item.to_spans(next(filter(None, [values[0], *lists]), [])))
