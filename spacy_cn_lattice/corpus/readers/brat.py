"""brat stand-off: spans in NAME.ann, and their text in NAME.txt."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ...textio.lines import BOM, read_decoded
from ...types import Record
from ..offsets import CHARS, SLIPS, Passage, RawSpan, excuse_misfits, place_spans
from ..records import make_record
from ..report import Finding
from ..source import SourceFile, quote

SPAN_LINE = re.compile(r"T\d+\s+(\S+)\s+(\d+ +\d+(?:;\d+ +\d+)*)(?:\s+(.*))?")
# Relations, events, attributes, normalisations and notes.
_OTHER_LINE = re.compile(r"([REAMN#]\d*|\*)\s")


def read(source: SourceFile) -> Iterator[Record]:
    if source.partner is None:
        raise source.error(None, "a brat NAME.ann needs its text, NAME.txt. Put that beside it.")
    source.announce("brat")
    raw = "".join(read_decoded(source.partner, source.options.encoding))
    text = raw.removeprefix(BOM)
    groups = list(_read_fragments(source))
    fragments = [span for group in groups for span in group]
    # Some tools count a byte order mark as the first character.
    units = [*SLIPS, *(unit._replace(first=1) for unit in SLIPS if text != raw)]
    passage = Passage(text)
    placed = dict(zip(fragments, place_spans(source, passage, fragments, units), strict=True))
    misfits = [span for span, found in placed.items() if not found]
    if misfits and 2 * len(misfits) >= len(placed):
        cause = passage.explain_misfit(CHARS, misfits[0])
        remedy = "Correct the offsets, or restore the text that was annotated."
        raise source.error(misfits[0].line, f"{cause}. {remedy}")
    spans = []
    unknown = excuse_misfits(source, passage, CHARS, misfits)
    for group in groups:
        parts = sorted(filter(None, map(placed.get, group)))
        if len(parts) < len(group):
            unknown += [(part.start, part.end) for part in parts]
        # brat divides a span at a line end, so fragments with only whitespace between are one.
        elif any(text[a.end : b.start].strip() for a, b in pairwise(parts)):
            shown = quote(" … ".join(text[part.start : part.end] for part in parts))
            source.note(Finding.DISCONTINUOUS, parts[0].line, f"{shown} is discontinuous")
            unknown += [(part.start, part.end) for part in parts]
        else:
            spans.append(parts[0]._replace(end=max(part.end for part in parts)))
    yield make_record(source, 1, text, spans, unknown)


def _read_fragments(source: SourceFile) -> Iterator[list[RawSpan]]:
    for number, line in source.filled_lines():
        if _OTHER_LINE.match(line):
            continue
        match = SPAN_LINE.fullmatch(line.strip())
        if not match:
            raise source.error(
                number, f"{quote(line)} is not brat. A span is T1<TAB>LABEL START END<TAB>TEXT."
            )
        label, offsets, own_text = match.groups()
        fragments = [[int(offset) for offset in pair.split()] for pair in offsets.split(";")]
        texts = _divide(own_text or "", [end - start for start, end in fragments])
        yield [
            RawSpan(start, end, label, number, piece or None)
            for (start, end), piece in zip(fragments, texts, strict=True)
        ]


def _divide(text: str, lengths: list[int]) -> list[str]:
    """Undo the joining of the fragments' texts with spaces."""
    pieces = []
    for length in lengths[:-1]:
        pieces.append(text[:length])
        text = text[length:].removeprefix(" ")
    return [*pieces, text]
