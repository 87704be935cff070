"""Reading through the white space that only lays a text out: line wraps, and OCR's spaces."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise, starmap
from typing import NamedTuple

from ..lexicon.table import Lexicon
from ..types import Mention
from .spaces import find_stray_spaces

# In columns, of which a Chinese character takes two. A narrower line is verse or a list's item,
# and a wider one is a paragraph.
_MIN_WIDTH, _MAX_WIDTH = 34, 240
_MIN_CHARS = 20
# A full line is at least this share of the width: type is proportional, and words stay whole.
_FULL = 0.85
_NEAR = 3  # lines

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_SPACE = re.compile(r"\s+")
_STOP = re.compile(r"[。！？!?；;：:…][”’\"'」』）)]*\Z")
_PROSE = re.compile(r"[。！？!?]|[，；：…,;][”’\"'」』）)]*\Z")
_OPEN = re.compile(r"[（《“][^（）《》“”]*\Z")
_MARKS = re.compile("[，、。！？；（《“]")
# A Markdown heading, a table's row, or the end of a page.
_APART = re.compile(r"^#+ |[\t|｜│\v\f\x1c-\x1e\x85\u2028\u2029]|\S\s{2,}\S.*\s{2}\S")
_MAY_PART = re.compile(r"[\s|｜│]")
_NUMBER = r"(?:\d{1,3}|[一二三四五六七八九十]{1,3})"
_ITEM = re.compile(
    rf"[•●○■□◆◇▲△★☆※①-⒛]|[-*#>]+\s|{_NUMBER}(?:、|[.．](?!\d))|[(（]{_NUMBER}[)）]"
    r"|第[\d〇零一二三四五六七八九十百千]+[章节条]\s"
)
# A speaker, a field's name or a time of day, with its colon.
_FIELD = re.compile(r"[^，。！？；：:]{1,20}[：:](?![“「]|$)")


class Gap(NamedTuple):
    """White space to read through. Between Latin words it is read as one space."""

    start: int
    end: int
    is_space: bool = False


class _Line(NamedTuple):
    start: int  # of its text, which has no white space at either end
    text: str
    indent: int
    n_chars: int  # with the indent
    n_columns: int
    is_apart: bool

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def find_gaps(text: str, lexicon: Lexicon | None, gold: Sequence[Mention] = ()) -> list[Gap]:
    """Return the wraps and, given a lexicon to tell them by, the stray spaces, in order.

    A text to learn from may be a cutting, with too little to go by. Its `gold` then shows wraps.
    """
    if len(text.split(maxsplit=1)) < 2:
        return []
    lines = [_read_line(match) for match in _LINE.finditer(text)]
    paragraphs = [run for run in _group_lines(lines, gold) if run[0].text]
    gaps = []
    for line, following in chain.from_iterable(map(pairwise, paragraphs)):
        sides = line.text[-1] + following.text[0]
        gaps.append(Gap(line.end, following.start, sides.isascii() and sides.isalpha()))
    # A model that takes its words from the text's spaces needs them all.
    if lexicon is not None and lexicon.segmenter.get("name") != "whitespace":
        bounds = [(run[0].start, run[-1].end) for run in paragraphs]
        gaps += starmap(Gap, find_stray_spaces(text, bounds, lexicon))
    return sorted(gaps)


def join_wraps(name: str) -> str:
    """Return a mention's text without the line wraps and OCR spaces in it.

    One space stays between Latin words, and between numbers that no line break parted.
    """

    def join(space: re.Match[str]) -> str:
        sides = name[space.start() - 1 : space.start()] + name[space.end() : space.end() + 1]
        is_wrap = space.group() != " " * len(space.group())
        if len(sides) < 2 or not sides.isascii():
            return ""
        return " " if sides.isalpha() or not is_wrap else ""

    return _SPACE.sub(join, name)


def _read_line(match: re.Match[str]) -> _Line:
    whole = match[1].rstrip()
    text = whole.lstrip()
    indent = len(whole) - len(text)
    n_columns = 2 * len(whole) - len(whole.encode("ascii", "ignore"))
    is_apart = n_columns <= _MAX_WIDTH and bool(_MAY_PART.search(text) and _APART.search(text))
    return _Line(match.start() + indent, text, indent, len(whole), n_columns, is_apart)


def _group_lines(lines: list[_Line], gold: Sequence[Mention]) -> Iterator[list[_Line]]:
    """Yield the paragraphs. Full lines that hold no sentence are a list, and stay apart."""
    first = 0
    for i in range(len(lines)):
        if i + 1 < len(lines) and _runs_on(lines, i, gold):
            continue
        run, first = lines[first : i + 1], i + 1
        if len(run) == 1 or _is_prose(run) or any(_is_crossed(part, gold) for part in run[:-1]):
            yield run
        else:
            yield from ([part] for part in run)


def _is_prose(run: list[_Line]) -> bool:
    full = "".join(line.text for line in run[:-1])
    if len(run) > 2 and not _MARKS.search(full):
        return False
    return bool(_PROSE.search(full + run[-1].text) or _OPEN.search(full))


def _runs_on(lines: list[_Line], i: int, gold: Sequence[Mention]) -> bool:
    line, following = lines[i], lines[i + 1]
    is_wide = line.n_columns >= _MIN_WIDTH or line.n_chars >= _MIN_CHARS
    if not (is_wide and line.n_columns <= _MAX_WIDTH and following.text):
        return False
    if gold and _is_crossed(line, gold):
        return True
    if _STOP.search(line.text[-4:]) or _ITEM.match(following.text):
        return False
    if line.is_apart or following.is_apart:
        return False
    if _FIELD.match(following.text) and _FIELD.match(line.text):
        return False
    if following.indent > line.indent + 1 and not _ITEM.match(line.text):
        return False
    # A full line is as wide as one beside it, or as the widest nearby.
    return _fills(line, following) and (
        _fills(following, line)
        or (i > 0 and _fills(line, lines[i - 1]) and _fills(lines[i - 1], line))
        or all(_fills(line, other) for other in lines[max(i - _NEAR, 0) : i + _NEAR + 1])
    )


def _fills(line: _Line, other: _Line) -> bool:
    """Some programs wrap by columns, and some by characters."""
    return line.n_columns >= _FULL * other.n_columns or line.n_chars >= _FULL * other.n_chars


def _is_crossed(line: _Line, gold: Sequence[Mention]) -> bool:
    i = bisect_right(gold, line.end - 1, key=lambda mention: mention.start)
    return i > 0 and gold[i - 1].end > line.end
