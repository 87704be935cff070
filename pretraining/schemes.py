"""The labels of each ready pipeline, and how a sentence with the thirty kinds gets them."""

import re
from collections.abc import Iterator
from functools import cache

from name_lists import read_well_known

from spacy_cn_lattice.types import Mention, Record

PLACES, BODIES = ("GPE", "LOC", "SITE"), ("COMPANY", "ORG", "GOV")
NUMERIC = ("DATE", "TIME", "MONEY", "PERCENT")
NUMBERS = ("QUANTITY", "CARDINAL", "ORDINAL")
PRODUCTS, WORKS = ("PRODUCT", "GAME", "DRUG"), ("WORK", "SHOW", "LAW")
THIRTY = (
    *("PER", *PLACES, *BODIES, *NUMERIC, *NUMBERS, *PRODUCTS, *WORKS),
    *("EVENT", "NORP", "LANGUAGE", "TITLE", "PEOPLE"),
    *("DISEASE", "SYMPTOM", "BODY", "TREATMENT", "FOOD"),
)
Scheme = dict[str, tuple[str, ...]]


def same(*labels: str) -> Scheme:
    return {label: (label,) for label in labels}


NAMES: Scheme = {**same("PER"), "LOC": PLACES, "ORG": BODIES}
# For each label, the kinds that it covers. It starts from the weights of the first.
SCHEMES: dict[str, Scheme] = {
    "fine": same(*THIRTY),
    "general": {**NAMES, **same(*NUMERIC)},
    "ontonotes": {
        **same("GPE", "LOC", *NUMERIC, *NUMBERS, "LAW", "EVENT", "NORP", "LANGUAGE"),
        **{"PERSON": ("PER",), "FAC": ("SITE",), "ORG": BODIES},
        **{"PRODUCT": PRODUCTS, "WORK_OF_ART": ("WORK", "SHOW")},
    },
    "personal": {
        **same("PER"),
        **dict.fromkeys(["ADDRESS", "PHONE", "EMAIL", "URL", "ID", "BANK_CARD", "PLATE"], ()),
    },
}
_LONG_SURNAMES = ("欧阳", "司马", "上官", "诸葛", "慕容", "司徒", "皇甫", "夏侯", "端木", "令狐")
_HOUSE = re.compile(r"(?:[\da-zA-Z一二三四五六七八九十-]+(?:号|號|弄|室|栋|幢|座|楼|层|单元|组)+)*")
_DETAIL = re.compile(r"[!-~]*(?:@[a-z\d]+\.|://|www\.|\.com|\.cn|\d[\d -]{6})[!-~]*")


def relabel(record: Record, name: str) -> Record:
    labels = {kind: label for label, kinds in SCHEMES[name].items() for kind in kinds}
    mentions, unknown = [], list(record.unknown)
    for start, end, kind in record.mentions:
        if (
            kind == "PER"
            and name in ("general", "ontonotes")
            and _is_account(record.text, start, end)
        ):
            continue
        if kind in labels:
            mentions.append(Mention(start, end, labels[kind]))
        elif kind == "EVENT" and name == "general":
            # It has no label for 北京奥运会, so the model may find the name inside.
            unknown.append((start, end))
        elif kind == "NORP" and name == "general":
            people = record.text[start:end]
            if people[-1] == "人" and people[:-1] in _get_places():
                mentions.append(Mention(start, end - 1, "LOC"))
    if name == "personal":
        taken = [m[:2] for m in mentions] + unknown
        for start, end in _find_possible_details(record):
            if all(end <= first or last <= start for first, last in taken):
                taken.append((start, end))
                unknown.append((start, end))
    return Record(record.text, mentions, sorted(unknown))


def _is_account(text: str, start: int, end: int) -> bool:
    """Tell whether a user name is no person's name, as in @今天也想吃火锅."""
    name = text[start:end]
    is_name = len(name) <= 3 or "·" in name or name in _get_people() or name[:2] in _LONG_SURNAMES
    return text[start - 1 : start] == "@" and not is_name


@cache
def _get_people() -> frozenset[str]:
    return frozenset(read_well_known()["PER"])


@cache
def _get_places() -> frozenset[str]:
    names = read_well_known()
    return frozenset([*names.get("GPE", ()), *names.get("LOC", ())])


def _find_possible_details(record: Record) -> Iterator[tuple[int, int]]:
    """The thirty kinds say nothing of addresses and numbers, so those are left unknown."""
    start = reach = -1
    places = [m for m in record.mentions if m.label in PLACES]
    for place, following in zip(places, [*places[1:], None], strict=False):
        start = start if place.start == reach else place.start
        reach = place.end
        if following is None or following.start != reach:
            end = _HOUSE.match(record.text, reach).end()
            is_fine = place.label == "SITE" or record.text[reach - 1] == "村"
            if end > reach or (is_fine and start < place.start):
                yield start, end
    yield from (match.span() for match in _DETAIL.finditer(record.text))
