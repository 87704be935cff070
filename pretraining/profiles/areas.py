"""The upper levels of an address, written in the ways that people write real divisions."""

import re
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

_CHAIN = re.compile(
    "(..市|.+?(?:省|自治区))((?<!市).{2,9}?(?:自治州|地区|盟|市))?(.{1,14}?[区县旗市])?(.*)"
)
_SUFFIX = re.compile("(?<=..)(?:(?:壮族|回族|维吾尔)?自治区|省|市|地区|(?<!新)区|县|街道|镇|乡)$")
_BIG_CITY = re.compile("北京|上海|天津|重庆|广州|深圳|杭州|南京|成都|武汉|西安|苏州|长沙|郑州")
# Which of province, city, county and town are written.
_URBAN = ("0123",) * 3 + ("012",) * 7 + ("12",) * 7 + ("123", "2", "2", "2", "1", "1", "01", "23")
_RURAL = ("0123",) * 5 + ("023", "023", "123", "123", "23", "23", "3", "012", "2")
_BARE = ("01", "01", "012", "012", "12", "12", "0", "1", "1", "2", "02")
_SEPARATORS = ("",) * 40 + (" ",) * 5 + ("-", "/", "，", ",")


class Chain(NamedTuple):
    province: str
    city: str
    county: str
    town: str


def _shorten(name: str) -> str:
    return _SUFFIX.sub("", name)


def _write(chain: Chain, levels: str, rng: Random) -> str:
    """Leave out the suffixes of no level, of the upper ones, or of all."""
    n_short = rng.choice((0, 0, 0, 0, 0, 0, 1, 2, 2, 3, 4))
    names = [
        _shorten(name) if level < n_short else name
        for level, name in enumerate(chain)
        if name and str(level) in levels
    ]
    if rng.random() < 0.85:  # Only an order form repeats a municipality.
        names = list({_shorten(name): name for name in names}.values())
    separator = rng.choice(_SEPARATORS)
    return separator.join(names or [chain.province]) + separator


class Areas:
    """Each `make_*` but `make_bare` ends with the separator that it used."""

    def __init__(self, divisions: Sequence[str]) -> None:
        matches = (match.groups("") for line in divisions if (match := _CHAIN.fullmatch(line)))
        chains = [
            Chain(province, city or province * province.endswith("市"), county, town)
            for province, city, county, town in matches
        ]
        self._rural = [chain for chain in chains if chain.town.endswith(("镇", "乡", "苏木"))]
        streets = [chain for chain in chains if chain.town.endswith(("街道", "区"))]
        if not (streets and self._rural):
            raise ValueError("`divisions` needs a chain that ends in 街道, and one that ends in 镇")
        big = [chain for chain in streets if _BIG_CITY.match(chain.city)]
        self._urban = streets + big * 3 + self._rural[::12]
        self.cities = [_shorten(chain.city or chain.province) for chain in self._urban]
        self.counties = [chain.county or chain.province for chain in self._urban]
        # Roads, estates and villages are named much as towns are.
        stems = (_shorten(chain.town) for chain in streets + self._rural)
        self.stems = [s for s in stems if 2 <= len(s) <= 4 and s[-1] not in "路街道镇乡区村"]

    def make_urban(self, rng: Random) -> str:
        return _write(rng.choice(self._urban), rng.choice(_URBAN), rng)

    def make_rural(self, rng: Random) -> str:
        return _write(rng.choice(self._rural), rng.choice(_RURAL), rng)

    def make_bare(self, rng: Random) -> str:
        chain = rng.choice(rng.choice((self._urban, self._rural)))
        return _write(chain, rng.choice(_BARE), rng).rstrip(" -/，,")
