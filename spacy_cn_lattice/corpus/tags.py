"""Tags such as B-PER: their spellings, their schemes, and the spans that they mark."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

UNKNOWN_TAG = "-"
SCHEMES = ("BMES", "BIOES", "BILUO", "BIO", "IOB1")

_ROLES = dict(zip("BIMELSUW", "BIIEESSS", strict=True))
_PREFIXED = re.compile(r"(?P<letter>[BIMELSUW])[-_](?P<label>\S.*)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(?P<label>.*\S)[-_](?P<letter>[BIMELSUW])", re.IGNORECASE)


class Tag(NamedTuple):
    """`role` is B, I, E, S, O or `-`, whichever `letter` the scheme spells it with."""

    role: str
    letter: str = ""
    label: str = ""


class TagRun(NamedTuple):
    """Units that go together. `label` is None if their annotation is unknown or `is_broken`."""

    start: int
    end: int
    label: str | None
    is_broken: bool = False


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

    def find_runs(self, texts: Sequence[str]) -> Iterator[TagRun]:
        tags = [self.tags[text] for text in texts]
        end = 0
        for start, first in enumerate(tags):
            if start < end or first.role == "O":
                continue
            end = start + 1
            while end < len(tags) and self._continues(tags[end - 1], tags[end]):
                end += 1
            if first.role == UNKNOWN_TAG:
                yield TagRun(start, end, None)
            elif self._is_whole(tags[start:end]):
                yield TagRun(start, end, first.label)
            else:
                yield TagRun(start, end, None, is_broken=True)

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
