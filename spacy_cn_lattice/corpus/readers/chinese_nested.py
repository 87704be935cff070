"""ChiNesE as it is published: CLUENER's shape, with inclusive ends.

The names that it lists have lost their hyphens and full-width forms, so only the offsets are read.
"""

from collections.abc import Iterator

from ...textio.jsonlines import read_values
from ...types import Record
from ..offsets import RawSpan
from ..records import make_record
from ..source import SourceFile


def read(source: SourceFile) -> Iterator[Record]:
    source.announce("cluener")
    for line, item in read_values(source.lines(), str(source.path)):
        try:
            spans = [
                RawSpan(start, last + 1, label, line)
                for label, names in item["label"].items()
                for places in names.values()
                for start, last in places
            ]
            text = item["text"]
        except (AttributeError, KeyError, TypeError, ValueError):
            raise source.error(line, "this is not ChiNesE. Fetch the file again.") from None
        yield make_record(source, line, text, spans)
