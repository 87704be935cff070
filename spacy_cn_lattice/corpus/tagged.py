"""Sentences of units with a tag each, as column, row and parallel files hold them, to records."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..types import Record
from .offsets import RawSpan
from .records import make_record
from .report import Finding
from .source import SourceFile, quote
from .tags import Scheme, explain_bad_tag, parse_tag

_HAN = re.compile("[\u3400-\u9fff]")
_LATIN_WORD = re.compile("[A-Za-z]{2,}")


class Sentence(NamedTuple):
    """A unit is a character or a word. `lines` has the line of each unit."""

    units: Sequence[str]
    tags: Sequence[str]
    lines: Sequence[int | str]


def read_tagged(
    source: SourceFile,
    sentences: Callable[[SourceFile], Iterable[Sentence]],
    format: str,
    scheme_name: str | None = None,
) -> Iterator[Record]:
    """Go through the sentences twice: to learn the tag scheme, then to decode them."""
    pairs: Counter[tuple[str, str]] = Counter()
    check = UnitCheck(source)
    for units, tags, lines in sentences(source):
        if not all(map(parse_tag, set(tags))):
            i = next(i for i, tag in enumerate(tags) if not parse_tag(tag))
            raise source.error(lines[i], explain_bad_tag(tags[i]))
        pairs.update(pairwise(["O", *tags]))
        check.add(units, lines[0])
    check.warn(joined=True)
    scheme = Scheme(pairs, scheme_name)
    source.announce(f"{format}, {scheme}")
    # The first pass has reported the lines that it passed over.
    for sentence in sentences(source.quietly()):
        yield _decode(source, sentence, scheme)


def pair_up(
    source: SourceFile, line: int | str, text: str, tags: Sequence[str], *, spaced: bool
) -> Sentence:
    readings = _divide(text, spaced)
    for units in readings:
        if len(units) == len(tags):
            return Sentence([unit.strip(" ") or " " for unit in units], tags, [line] * len(tags))
    counts = f"{len(tags)} tags for the {len(readings[0])} units"
    raise source.error(line, f"{counts} of {quote(text)}. Give each unit one tag.")


def count_fits(pairs: Iterable[tuple[str, Sequence[str]]], *, spaced: bool) -> int:
    """Count the texts that have a unit for each of their tags."""
    return sum(len(tags) in map(len, _divide(text, spaced)) for text, tags in pairs)


def is_spaced(pairs: Sequence[tuple[str, Sequence[str]]]) -> bool:
    """Tell whether spaces divide a file's units, or are characters like any other."""
    spaced, unspaced = count_fits(pairs, spaced=True), count_fits(pairs, spaced=False)
    if spaced == unspaced:
        return all(re.search("[ \x02]", text) for text, tags in pairs if len(tags) > 1)
    return spaced > unspaced


def _divide(text: str, spaced: bool) -> list[list[str]]:
    """List the ways to read a sentence as units."""
    bare = text.strip(" \t")
    if "\x02" in text:
        return [text.split("\x02")]
    if spaced:
        # Between single spaces, a space that is itself a unit makes a run of three.
        return [re.split("[ \t]+", bare), re.findall("( |[^ ]+)(?: |$)", bare)]
    return [list(text), list(bare)]


def join_units(units: Sequence[str], join: str) -> tuple[str, list[int]]:
    """Return the text, and where each unit starts in it."""
    return join.join(units), list(accumulate((len(u) + len(join) for u in units), initial=0))


def _decode(source: SourceFile, sentence: Sentence, scheme: Scheme) -> Record:
    units, tags, lines = sentence
    text, starts = join_units(units, source.options.join)
    spans, unknown = [], []
    for run in scheme.find_runs(tags):
        start, end = starts[run.start], starts[run.end] - len(source.options.join)
        if run.label is not None:
            spans.append(RawSpan(start, end, run.label, lines[run.start]))
            continue
        unknown.append((start, end))
        if run.is_broken:
            shown = quote(" ".join(tags[run.start : run.end]))
            message = f"broken span {quote(text[start:end])}: {shown} is not valid {scheme.name}"
            source.note(Finding.BROKEN, lines[run.start], message)
    return make_record(source, lines[0], text, spans, unknown)


class UnitCheck:
    """Notices a file whose units are whole sentences, or are words that need spaces."""

    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.sentences = 0
        self.counts: Counter[Finding] = Counter()
        self.first: dict[Finding, tuple[int | str, str]] = {}

    def add(self, units: Sequence[str], line: int | str) -> None:
        self.sentences += 1
        longest = max(units, key=len, default="")
        if len(longest) < 2:
            return
        is_clause = len(units) == 1 or len(longest) > 12 or re.search("[，。！？]", longest)
        if len(longest) > 4 and is_clause and _HAN.search(longest):
            self._count(Finding.UNSPLIT, line, longest)
        elif _LATIN_WORD.search(longest) and not any(map(_HAN.search, units)):
            self._count(Finding.UNSPACED, line, "".join(units))

    def warn(self, *, joined: bool) -> None:
        advice = {
            Finding.UNSPLIT: "is one token, so a tag can only cover all of it. The export split "
            "the text at spaces: export JSON, which has offsets",
            Finding.UNSPACED: 'has lost its spaces. Put them in the file. Or use `join=" "`',
        }
        if self.source.options.join or not joined:
            del advice[Finding.UNSPACED]
        for kind, message in advice.items():
            if 2 * self.counts[kind] >= max(self.sentences, 1):
                line, text = self.first[kind]
                self.source.note(kind, line, f"{quote(text)} {message}")

    def _count(self, kind: Finding, line: int | str, text: str) -> None:
        self.counts[kind] += 1
        self.first.setdefault(kind, (line, text))
