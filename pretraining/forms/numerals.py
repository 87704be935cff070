"""The ways to spell a whole number, which a frame names as in `{1-99:zh}`."""

import re
from collections.abc import Callable

_DIGITS = "零一二三四五六七八九"
_AS_DIGITS = str.maketrans("0123456789", "〇" + _DIGITS[1:])
_AS_CAPITALS = str.maketrans("一二三四五六七八九十百千", "壹贰叁肆伍陆柒捌玖拾佰仟")
_UNITS = ((10**8, "亿"), (10**4, "万"), (1000, "千"), (100, "百"), (10, "十"))


def _spell_in_full(number: int) -> str:
    for size, unit in _UNITS:
        if number >= size:
            head, rest = divmod(number, size)
            gap = "零" if rest < size // 10 else ""
            return _spell_in_full(head) + unit + (gap + _spell_in_full(rest) if rest else "")
    return _DIGITS[number]


def _spell(number: int) -> str:
    return re.sub("^一十", "十", _spell_in_full(number))


SPELLINGS: dict[str, Callable[[int], str]] = {
    "zh": _spell,
    "count": lambda number: re.sub("^二(?!十)", "两", _spell(number)),
    "capital": lambda number: _spell_in_full(number).translate(_AS_CAPITALS),
    "digits": lambda number: str(number).translate(_AS_DIGITS),
    "commas": "{:,}".format,
}
