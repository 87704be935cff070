"""The grammar of personal details, with the rules that need arithmetic or real divisions."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

from forms.filling import GRAMMAR, Grammar, fill

from .areas import Areas
from .checksums import finish_resident_id, make_card

_WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_SPOKEN = ("零一二三四五六七八九", "零幺二三四五六七八九", "〇一二三四五六七八九")
_ID_GROUPS = ((6, 14), (6, 14), (6, 10, 14), (4, 8, 12, 16), (3, 6, 10, 14), (6, 10, 12, 14))
_CARD_GROUPS = ((4, 8, 12, 16),) * 12 + ((6,), (4, 10), (6, 12), (4, 8, 12))
_ID_MASKS = ((6, 4), (6, 4), (4, 4), (3, 4), (10, 4), (14, 0), (6, 0), (4, 2), (1, 1))
_CARD_MASKS = ((4, 4), (4, 4), (6, 4), (4, 3))
_SPACE_PLACES = (
    r"(?<=[一-鿿])(?=[\dA-Z])|(?<=[\dA-Z])(?=[一-鿿])",
    r"(?<=[号栋幢座元])(?=[^楼院 ])",
)


def _group(code: str, cuts: Sequence[int], rng: Random) -> str:
    groups = (code[start:end] for start, end in zip((0, *cuts), (*cuts, None), strict=True))
    return rng.choice("     -").join(filter(None, groups))


def _mask(code: str, kept: tuple[int, int], rng: Random) -> str:
    head, tail = kept
    end = len(code) - tail
    return code[:head].ljust(end, rng.choice("********Xx×")) + code[end:]


def _space_out(address: str, rng: Random) -> str:
    """Put spaces around the numbers, or after the parts."""
    return re.sub(rng.choice(_SPACE_PLACES), " ", address)


def read_rules(divisions: Sequence[str]) -> Grammar:
    own = sorted((Path(__file__).parent / "grammar").glob("*.txt"))
    grammar, areas = Grammar([GRAMMAR / "people.txt", *own]), Areas(divisions)

    def say(rule: str, rng: Random) -> str:
        return grammar.fill(f"{{{rule}}}", rng).text

    def make_any_card(rng: Random) -> str:
        prefix, length = say("issuer", rng).split(":")
        return make_card(prefix, int(length), rng)

    def make_spoken(rng: Random) -> str:
        return say("spoken_source", rng).translate(str.maketrans("0123456789", rng.choice(_SPOKEN)))

    makers: dict[str, Callable[[Random], str]] = {
        "urban_area": areas.make_urban,
        "rural_area": areas.make_rural,
        "area": areas.make_bare,
        "spaced_address": lambda rng: _space_out(say("mainland", rng), rng),
        "wide_address": lambda rng: say("mainland", rng).translate(_WIDE),
        "wide_phone": lambda rng: say("phone", rng).translate(_WIDE),
        "spoken_phone": make_spoken,
        "resident_id": lambda rng: finish_resident_id(say("id_digits", rng), rng),
        "lower_id": lambda rng: say("id_digits", rng) + "x",
        "wide_id": lambda rng: say("resident_id", rng).translate(_WIDE),
        "grouped_id": lambda rng: _group(say("resident_id", rng), rng.choice(_ID_GROUPS), rng),
        "masked_id": lambda rng: _mask(say("resident_id", rng), rng.choice(_ID_MASKS), rng),
        "card": make_any_card,
        "wide_card": lambda rng: say("card", rng).translate(_WIDE),
        "masked_card": lambda rng: _mask(say("card", rng), rng.choice(_CARD_MASKS), rng),
        "grouped_card": lambda rng: _group(say("groupable", rng), rng.choice(_CARD_GROUPS), rng),
        "any_date": lambda rng: fill("{DATE.day}", rng).text,
        "any_money": lambda rng: fill("{MONEY}", rng).text,
        "pinyin": lambda rng: say("pinyin_source", rng).lower(),
        "upper_email": lambda rng: say("email", rng).upper(),
    }
    for rule, make in makers.items():
        grammar.set_maker(rule, make)
    words = {"city": areas.cities, "county": areas.counties, "town_stem": areas.stems}
    for rule, choices in {**words, "nl": ["\n"], "tab": ["\t"]}.items():
        grammar.set_words(rule, choices)
    return grammar
