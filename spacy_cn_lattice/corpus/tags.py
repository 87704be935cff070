"""Tags such as B-PER: their spellings and schemes, and the records that tagged units give."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, chain, pairwise
from operator import add
from typing import NamedTuple

from ..textio.batches import batch_by_size
from ..types import Record
from .offsets import RawSpan
from .records import make_record
from .report import Finding
from .source import SourceFile, quote

UNKNOWN_TAG = "-"
SCHEMES = ("BMES", "BIOES", "BILUO", "BIO", "IOB1")
# Units from a first to before a last, and their label: "" if unknown, None if broken.
Run = tuple[int, int, str | None]

_SAMPLE_TAGS = 20_000
_ROLES = dict(zip("BIMELSUW", "BIIEESSS", strict=True))
_PREFIXED = re.compile(r"(?P<letter>[BIMELSUW])[-_](?P<label>\S.*)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<label>.*\S)[-_](?P<letter>[BIMELSUW])", re.IGNORECASE)
_HAN = re.compile("[\u3400-\u9fff]")
_LATIN_WORD = re.compile("[A-Za-zÀ-ÖØ-öø-ɏ]{2}")
_LATIN_UNIT = re.compile("[0-9A-Za-zÀ-ÖØ-öø-ɏ][!-~À-ɏ]*")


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
        self.parse = cache(lambda text: parse_tag(text, self.suffixed) or Tag("O"))
        self.name = name or self._find_name(pairs)

    def __str__(self) -> str:
        return f"{self.name}{' suffix' * self.suffixed} tags"

    def _find_name(self, pairs: Counter[tuple[str, str]]) -> str:
        """Go by the bulk of the tags, so that a few broken spans do not change the scheme."""
        letters: Counter[str] = Counter()
        openers: Counter[str] = Counter()
        for (before, text), n in pairs.items():
            tag = self.parse(text)
            letters[tag.letter] += n
            if tag.label != self.parse(before).label:
                openers[tag.role] += n
        ends, singles = letters["E"] + letters["L"], letters["S"] + letters["U"]
        # Tags with S but no E (BIOS) do not mark where longer spans end.
        marks_ends = 2 * ends >= max(letters["B"], 1) if letters["I"] else ends or singles
        if marks_ends or letters["M"] > letters["I"]:
            if letters["L"] + letters["U"] > letters["E"] + letters["S"]:
                return "BILUO"
            return "BIOES" if letters["I"] > letters["M"] else "BMES"
        return "IOB1" if openers["I"] > 9 * openers["B"] else "BIO"

    def find_runs(self, texts: Sequence[str], marked: Iterable[int]) -> Iterator[Run]:
        """Yield the units that go together. `marked` has the place of each tag that is not O."""
        end = 0
        for start in marked:
            if start < end or (tag := self.parse(texts[start])).role == "O":
                continue
            run, end = [tag], start + 1
            while end < len(texts) and self._continues(run[-1], tag := self.parse(texts[end])):
                run.append(tag)
                end += 1
            is_sound = run[0].role == UNKNOWN_TAG or self._is_whole(run)
            yield start, end, run[0].label if is_sound else None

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
    source: SourceFile, sentences: Iterable[Sentence], format: str, scheme_name: str | None = None
) -> Iterator[Record]:
    """Learn the tag scheme from the first sentences, which wait for it, and decode them all."""
    check = UnitCheck(source)

    def find_marked() -> Iterator[tuple[Sentence, list[int]]]:
        for sentence in sentences:
            units, tags, lines = sentence
            # Most tags are a plain O, which needs no more work.
            marked = [i for i, tag in enumerate(tags) if tag != "O"]
            for i in marked:
                if not parse_tag(tags[i]):
                    raise source.error(lines[i], explain_bad_tag(tags[i]))
            check.add(units, lines[0], is_marked=bool(marked))
            yield sentence, marked

    rest = find_marked()
    first = next(batch_by_size(rest, lambda pair: len(pair[1]), _SAMPLE_TAGS), [])
    pairs = Counter((s.tags[i - 1] if i else "O", s.tags[i]) for s, at in first for i in at)
    scheme = Scheme(pairs, scheme_name)
    source.announce(f"{format}, {scheme}")
    for sentence, marked in chain(first, rest):
        yield _decode(source, sentence, scheme.find_runs(sentence.tags, marked), scheme.name)
    check.warn()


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


def space_units(units: Sequence[str], join: str) -> list[str]:
    """Return what follows each unit: `join`, or else a space between Latin words.

    Letters that are each a unit stay joined, and so do units that have kept their own spaces.
    """
    gaps = [join] * len(units)
    if not join and " " not in units and any(map(_LATIN_WORD.search, units)):
        for i, pair in enumerate(pairwise(units)):
            if all(map(_LATIN_UNIT.fullmatch, pair)) and any(map(_LATIN_WORD.search, pair)):
                gaps[i] = " "
        if any(gaps) and not any(map(_HAN.search, units)):
            gaps = [" "] * len(units)
    return [*gaps[:-1], ""][: len(units)]


def join_units(units: Sequence[str], join: str) -> tuple[str, Sequence[int], Sequence[int]]:
    """Return the text, and where each unit starts and ends in it."""
    if not join and len(text := "".join(units)) == len(units) and all(units):
        return text, range(len(text)), range(1, len(text) + 1)
    spaced = list(map(add, units, space_units(units, join)))
    starts = list(accumulate(map(len, spaced), initial=0))[:-1]
    return "".join(spaced), starts, list(map(add, starts, map(len, units)))


def _decode(source: SourceFile, sentence: Sentence, runs: Iterable[Run], scheme: str) -> Record:
    units, tags, lines = sentence
    text, starts, ends = join_units(units, source.options.join)
    spans, unknown = [], []
    for first, stop, label in runs:
        start, end = starts[first], ends[stop - 1]
        if label:
            spans.append(RawSpan(start, end, label, lines[first]))
        else:
            unknown.append((start, end))
        if label is None:
            shown = quote(" ".join(tags[first:stop]))
            message = f"broken span {quote(text[start:end])}: {shown} is not valid {scheme}"
            source.note(Finding.BROKEN, lines[first], message)
    return make_record(source, lines[0], text, spans, unknown)


class UnitCheck:
    """Notices a file whose units are whole sentences."""

    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.n_sentences = self.n_unsplit = 0
        self.is_wrong = False  # a whole sentence is tagged as a name
        self.first: tuple[int | str, str] | None = None

    def add(self, units: Sequence[str], line: int | str, *, is_marked: bool) -> None:
        self.n_sentences += 1
        if len("".join(units)) <= len(units):
            return
        longest = max(units, key=len)
        is_clause = len(units) == 1 or len(longest) > 12 or re.search("[，。！？]", longest)
        if len(longest) > 4 and is_clause and _HAN.search(longest):
            self.n_unsplit, self.first = self.n_unsplit + 1, self.first or (line, longest)
            self.is_wrong |= is_marked and len(units) == 1 and longest.endswith("。")

    def warn(self) -> None:
        if self.first and 2 * self.n_unsplit >= self.n_sentences:
            message = (
                f"{quote(self.first[1])} is one token, so a tag can only cover all of it. The "
                "export split the text at spaces: export JSON, which has offsets"
            )
            if self.is_wrong:
                raise self.source.error(self.first[0], f"{message}.")
            self.source.note(Finding.UNSPLIT, self.first[0], message)
