"""CLUENER: `{"text": ..., "label": {label: {name: [[first, last], ...]}}}`, with inclusive ends."""

from collections.abc import Iterator

from ...types import Record
from ..jsonfile import read_items
from ..records import RawSpan
from ..report import Finding
from ..source import SourceFile, quote


def read(source: SourceFile) -> Iterator[Record]:
    source.announce("cluener")
    for item in read_items(source):
        text = item.get_text()
        if item.data.get("label") is None:
            source.note(Finding.UNLABELLED, item.line, f'{quote(text)} has no "label"')
            continue
        spans = []
        for label, names in item.expect(item.data["label"] or {}, dict, 'the "label"').items():
            for name, places in item.expect(names, dict, f"the names of {label}").items():
                for place in item.expect(places, list, f"the offsets of {name}"):
                    if not isinstance(place, list) or len(place) != 2:
                        raise item.error(f"{quote(place)} is not [first, last]. Correct it.")
                    first, last = map(item.to_offset, place)
                    spans.append(RawSpan(first, last + 1, label, item.line, name))
        yield item.to_record(text, spans)
