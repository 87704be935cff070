"""Tags such as B-PER: their spellings and schemes, and the records that tagged units give."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from ..types import Record
from .offsets import RawSpan
from .records import make_record
from .report import Finding
from .source import SourceFile, quote

UNKNOWN_TAG = "-"
SCHEMES = ("BMES", "BIOES", "BILUO", "BIO", "IOB1")

_ROLES = dict(zip("BIMELSUW", "BIIEESSS", strict=True))
_PREFIXED = re.compile(r"(?P<letter>[BIMELSUW])[-_](?P<label>\S.*)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<label>.*\S)[-_](?P<letter>[BIMELSUW])", re.IGNORECASE)
_HAN = re.compile("[\u3400-\u9fff]")
_LATIN_WORD = re.compile("[A-Za-z]{2,}")


class Tag(NamedTuple):
    """`role` is B, I, E, S, O or `-`, whichever `letter` the scheme spells it with."""

    role: str
    letter: str = ""
    label: str = ""


@lru_cache(maxsize=4096)
def parse_tag(text: str, suffixed: bool = False) -> Tag | None:
    """Read a tag, or return None. `suffixed` settles those that read both ways, such as m-B."""
    plain = unicodedata.normalize("NFKC", text)
    if plain in ("O", "o", "0"):
        return Tag("O")
    if plain == UNKNOWN_TAG:
        return Tag(UNKNOWN_TAG)
    for pattern in (_SUFFIXED, _PREFIXED) if suffixed else (_PREFIXED, _SUFFIXED):
        if match := pattern.fullmatch(text) or pattern.fullmatch(plain):
            letter = match["letter"].upper()
            # Labels hold no delimiters, so a whole row never passes for a tag.
            if letter in _ROLES and not re.search(r"[\0-\x1f]| [BIMELSUO](?:\b|_)", match["label"]):
                return Tag(_ROLES[letter], letter, match["label"])
    return None


def explain_bad_tag(text: str) -> str:
    return (
        f"{text!r} is not a tag. A tag is O, or a label with one of the letters B, I, M, E, L, S "
        "and U, as in B-PER or PER-B."
    )


class Scheme:
    """How one file spells its tags, told from the counts of each tag and the tag before it."""

    def __init__(self, pairs: Counter[tuple[str, str]], name: str | None = None) -> None:
        spellings = {text for pair in pairs for text in pair}
        self.suffixed = _votes(_SUFFIXED, spellings) > _votes(_PREFIXED, spellings)
        self.tags = {text: parse_tag(text, self.suffixed) or Tag("O") for text in spellings}
        self.name = name or self._find_name(pairs)

    def __str__(self) -> str:
        return f"{self.name}{' suffix' * self.suffixed} tags"

    def _find_name(self, pairs: Counter[tuple[str, str]]) -> str:
        """Go by the bulk of the tags, so that a few broken spans do not change the scheme."""
        letters: Counter[str] = Counter()
        openers: Counter[str] = Counter()
        for (before, text), n in pairs.items():
            tag = self.tags[text]
            letters[tag.letter] += n
            if tag.label != self.tags[before].label:
                openers[tag.role] += n
        ends, singles = letters["E"] + letters["L"], letters["S"] + letters["U"]
        # Tags with S but no E (BIOS) do not mark where longer spans end.
        marks_ends = 2 * ends >= max(letters["B"], 1) if letters["I"] else ends or singles
        if marks_ends or letters["M"] > letters["I"]:
            if letters["L"] + letters["U"] > letters["E"] + letters["S"]:
                return "BILUO"
            return "BIOES" if letters["I"] > letters["M"] else "BMES"
        return "IOB1" if openers["I"] > 9 * openers["B"] else "BIO"

    def find_runs(self, texts: Sequence[str]) -> Iterator[tuple[int, int, str | None]]:
        """Yield the units that go together, with their label: "" if unknown, None if broken."""
        tags = [self.tags[text] for text in texts]
        end = 0
        for start, first in enumerate(tags):
            if start < end or first.role == "O":
                continue
            end = start + 1
            while end < len(tags) and self._continues(tags[end - 1], tags[end]):
                end += 1
            is_sound = first.role == UNKNOWN_TAG or self._is_whole(tags[start:end])
            yield start, end, first.label if is_sound else None

    def _continues(self, before: Tag, tag: Tag) -> bool:
        if self.name == "IOB1" and before.label != tag.label:
            return False
        return before.role in "BI" and tag.role in "IE"

    def _is_whole(self, run: list[Tag]) -> bool:
        opens = run[0].role in "BS" or self.name == "IOB1"
        closes = run[-1].role in "ES" or self.name in ("BIO", "IOB1")
        return opens and closes and all(tag.label == run[0].label for tag in run)


def _votes(pattern: re.Pattern[str], spellings: set[str]) -> int:
    """Count the tags that fit the pattern; a capital letter is the likelier marker."""
    matches = filter(None, map(pattern.fullmatch, spellings))
    return sum(1 + match["letter"].isupper() for match in matches)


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
    for first, stop, label in scheme.find_runs(tags):
        start, end = starts[first], starts[stop] - len(source.options.join)
        if label:
            spans.append(RawSpan(start, end, label, lines[first]))
        else:
            unknown.append((start, end))
        if label is None:
            shown = quote(" ".join(tags[first:stop]))
            message = f"broken span {quote(text[start:end])}: {shown} is not valid {scheme.name}"
            source.note(Finding.BROKEN, lines[first], message)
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
