"""Telling the spaces that OCR or letter-spacing leaves from those that part names or clauses."""

import re
from collections.abc import Sequence

import numpy as np

from ..lexicon.normalize import encode
from ..lexicon.table import Lexicon

# A text is OCR's if so many of its spaces, and such a share of them, cut a word in two.
_MIN_CUTS, _MIN_SHARE = 2, 0.1
# How far to look from a space for a word, in characters.
_REACH = 3

_HAN = "\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_WIDE = _HAN + "\u00b7\u2014\u2018-\u201d\u2026\u3001-\u303f\uff01-\uff5e"
_BLANK = re.compile("[ \u3000\xa0]")
_HAN_RUN = re.compile(f"[{_HAN}]+")
_CLAUSE_MARK = re.compile("[，。！？；]")
_BY_WIDE = re.compile(rf" (?:(?<=[{_WIDE}] )(?=\S)|(?<=\S )(?=[{_WIDE}]))")
_BETWEEN_HAN = re.compile(rf" (?<=[{_HAN}] )(?=[{_HAN}])")
_LONE_PAIR = re.compile(rf"(?<![{_HAN}])[{_HAN}]([ \u3000\xa0]{{1,2}})(?=[{_HAN}](?![{_HAN}]))")


def find_stray_spaces(
    text: str, paragraphs: Sequence[tuple[int, int]], lexicon: Lexicon
) -> set[tuple[int, int]]:
    """Return the ranges of the spaces to read through.

    They lie between lone characters, as in 审 判 长, or in a paragraph that is mostly of those. In
    running text, they cut a word, or so many of the others do that none means anything.
    """
    found: set[tuple[int, int]] = set()
    prose = []
    for bounds in paragraphs:
        if not _BLANK.search(text, *bounds):
            continue
        pairs = [match.span(1) for match in _LONE_PAIR.finditer(text, *bounds)]
        found.update(pairs)
        if len(pairs) > 2 and 2 * len(pairs) > sum(map(len, _HAN_RUN.findall(text, *bounds))):
            found.update(match.span() for match in _BY_WIDE.finditer(text, *bounds))
        elif _CLAUSE_MARK.search(text, *bounds):
            prose.append(bounds)
    doubtful = [match.start() for bounds in prose for match in _BETWEEN_HAN.finditer(text, *bounds)]
    cuts = _find_cuts(text, doubtful, lexicon) if doubtful else []
    if len(cuts) >= max(_MIN_CUTS, _MIN_SHARE * len(doubtful)):
        found.update(match.span() for bounds in prose for match in _BY_WIDE.finditer(text, *bounds))
    return found.union((place, place + 1) for place in cuts)


def _find_cuts(text: str, places: list[int], lexicon: Lexicon) -> list[int]:
    """Return the spaces that a word spans, and at which no other starts or ends."""
    size = 2 * _REACH
    joined = "".join(
        text[max(i - _REACH, 0) : i].rjust(_REACH) + text[i + 1 : i + 1 + _REACH].ljust(_REACH)
        for i in places
    )
    offsets = np.arange(len(places) + 1) * size
    starts, ends, _ = lexicon.trie.match(lexicon.normalizer(encode(joined)), offsets)
    rows, starts, ends = starts // size, starts % size, (ends - 1) % size + 1
    spanned = rows[(starts < _REACH) & (ends > _REACH)]
    met = rows[(ends - starts > 1) & ((starts == _REACH) | (ends == _REACH))]
    return [places[row] for row in sorted(set(spanned.tolist()).difference(met.tolist()))]
