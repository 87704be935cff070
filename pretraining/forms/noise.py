"""The noise of real documents: markup, list marks, keys, and odd spacing, width or punctuation.

The marks are the rules of grammar/noise.txt. They hold no mention of any label.
"""

import re
from collections.abc import Callable, Iterable
from random import Random

from spacy_cn_lattice.types import Record

from .editing import Edit, apply_edits
from .filling import fill

_WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_WIDE_DIGITS = {code: wide for code, wide in _WIDE.items() if chr(code) in "0123456789%"}
_NARROW = {wide: code for code, wide in _WIDE.items()} | str.maketrans("。、“”", '.,""')
_HAN = "[\u4e00-\u9fff]"
_SCRIPT_EDGE = re.compile(f"(?<={_HAN})(?=[0-9A-Za-z$¥￥])|(?<=[0-9A-Za-z%])(?={_HAN})")
_CHARACTER_EDGE = re.compile(rf"(?<={_HAN})(?=\S)|(?<=\S)(?={_HAN})")
_PUNCTUATION = re.compile("[，。！？；、]")
_CLAUSE_BREAK = re.compile("[，；](?=.)")
_END = re.compile("[。！？.!?]+$")
_WORDS = re.compile(f"{_HAN}{{2,4}}")


def _list_ranges(record: Record) -> list[tuple[int, int]]:
    return [*(mention[:2] for mention in record.spans), *record.unknown]


def _find_outside(pattern: re.Pattern[str], record: Record) -> list[tuple[int, int]]:
    ranges = _list_ranges(record)
    found = (match.span() for match in pattern.finditer(record.text))
    return [(a, b) for a, b in found if not any(a < end and start < b for start, end in ranges)]


def _replace_outside(pattern: re.Pattern[str], text: str, record: Record) -> Record:
    return apply_edits(record, [Edit(*bounds, text) for bounds in _find_outside(pattern, record)])


def _wrap(record: Record, ranges: Iterable[tuple[int, int]], rule: str, rng: Random) -> Record:
    before, after = fill(rule, rng).text.split("…")
    pairs = [(Edit(start, start, before), Edit(end, end, after)) for start, end in ranges]
    return apply_edits(record, [edit for pair in pairs for edit in pair])


def _insert_spaces(record: Record, offsets: Iterable[int]) -> Record:
    return apply_edits(record, [Edit(offset, offset, " ") for offset in offsets])


def _mark_mentions(record: Record, rng: Random) -> Record:
    if not record.mentions or record.overlapping:
        return record
    mentions = rng.sample(record.mentions, rng.randint(1, min(3, len(record.mentions))))
    return _wrap(record, [mention[:2] for mention in mentions], "{inline_marks}", rng)


def _mark_words(record: Record, rng: Random) -> Record:
    """Mark up what is no mention, so that markup is no sign of one."""
    ranges = _find_outside(_WORDS, record)
    return _wrap(record, [rng.choice(ranges)], "{inline_marks}", rng) if ranges else record


def _mark_line(record: Record, rng: Random) -> Record:
    return _wrap(record, [(0, len(record.text))], "{line_marks}", rng)


def _break_clauses(record: Record, rng: Random) -> Record:
    return _replace_outside(_CLAUSE_BREAK, fill("{clause_break}", rng).text, record)


def _drop_punctuation(record: Record, rng: Random) -> Record:
    """Leave a space between two numbers, which would otherwise read as one."""
    text, gap = record.text, rng.choice(["", " "])
    edits = [
        Edit(start, end, " " if (text[start - 1 : start] + text[end : end + 1]).isascii() else gap)
        for start, end in _find_outside(_PUNCTUATION, record)
    ]
    return apply_edits(record, edits)


def _drop_end(record: Record, rng: Random) -> Record:
    return _replace_outside(_END, "", record)


def _space_scripts(record: Record, rng: Random) -> Record:
    return _insert_spaces(record, (match.start() for match in _SCRIPT_EDGE.finditer(record.text)))


def _space_characters(record: Record, rng: Random) -> Record:
    share = rng.choice([1, 1, 0.1])
    offsets = [match.start() for match in _CHARACTER_EDGE.finditer(record.text)]
    return _insert_spaces(record, (offset for offset in offsets if rng.random() < share))


def _space_words(record: Record, rng: Random) -> Record:
    """Put spaces at the edges of mentions, and cut the rest into pieces as long as words."""
    ranges = _list_ranges(record) + _find_outside(re.compile(f"{_HAN}{{1,2}}"), record)
    edges = {offset for bounds in ranges for offset in bounds}
    return _insert_spaces(record, edges - {0, len(record.text)})


def _change_width(record: Record, rng: Random) -> Record:
    table = rng.choice([_WIDE, _WIDE_DIGITS, _NARROW, _NARROW])
    return record._replace(text=record.text.translate(table))


_NOISES: dict[Callable[[Record, Random], Record], int] = {
    _drop_end: 12,
    _drop_punctuation: 5,
    _break_clauses: 7,
    _change_width: 10,
    _space_scripts: 10,
    _space_characters: 5,
    _space_words: 4,
    _mark_mentions: 16,
    _mark_words: 9,
    _mark_line: 24,
}


def add_noise(record: Record, rng: Random) -> Record:
    """Add one or two kinds of noise. One that finds nothing to act on changes nothing."""
    drawn = rng.choices(list(_NOISES), list(_NOISES.values()), k=rng.choice([1, 1, 2]))
    for noise in _NOISES:
        if noise in drawn:
            noisy = noise(record, rng)
            record = noisy if noisy.text.strip() else record
    return record
