"""YEDDA: `[@text#Label*]` in running text, one text a line. `[$text#Label*]` is a suggestion."""

import re
from collections.abc import Iterator

from ...types import Record
from ..records import RawSpan, make_record
from ..report import Finding
from ..source import SourceFile, quote

CLOSING = re.compile(r"#([^#\[\]*]*)\*\]")
_MARK = re.compile(rf"(\[[@$])|{CLOSING.pattern}")


def read(source: SourceFile) -> Iterator[Record]:
    source.announce("yedda")
    for number, line in source.filled_lines():
        parts = _MARK.split(line.rstrip(" \t"))
        text = "".join(parts[::3])
        spans, unknown, open_marks = [], [], []
        end = 0
        for piece, mark, label in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
            end += len(piece)
            if mark:
                open_marks.append((mark, end))
                continue
            if not open_marks:
                raise source.error(number, f"#{label}*] closes nothing. Add its [@.")
            mark, start = open_marks.pop()
            if mark == "[@":
                spans.append(RawSpan(start, end, label, number))
            else:
                source.note(Finding.SUGGESTED, number, f"{label} {quote(text[start:end])}")
                unknown.append((start, end))
        if open_marks:
            mark, start = open_marks[0]
            shown = quote(mark + text[start:])
            raise source.error(number, f"{shown} is never closed. End it with #Label*].")
        yield make_record(source, number, text, spans, unknown)
