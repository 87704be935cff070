"""Reading a numeral exactly: 1,234.5, 2.66亿, 一百二十点五, 壹佰贰拾万.

cn2an would serve for most, but it computes in floats, which lose an amount's last digits, and it
refuses forms that are common in the news, such as 一点一万.
"""

import re
import unicodedata
from decimal import Context, Decimal
from fractions import Fraction

DIGITS = "零一二三四五六七八九"
# What a numeral may hold, once it is folded.
NUMERAL = f"[0-9.,{DIGITS}两十百千万亿兆点]+"

_FOLDS = str.maketrans(
    {
        **dict(
            zip("壹贰貳弍叁參叄参肆伍陆陸柒捌玖", "一二二二三三三三四五六六七八九", strict=True)
        ),
        **dict(zip("〇○◯兩拾佰仟萬億點負", "零零零两十百千万亿点负", strict=True)),
        **dict(
            zip("圆圓塊錢幣歐鎊韓臺盧蘭紐門馬銖", "元元块钱币欧镑韩台卢兰纽门马铢", strict=True)
        ),
        **dict(zip("時號鐘華國個間禮週約許為", "时号钟华国个间礼周约许为", strict=True)),
        **dict(zip("−–—‐﹣∶·Οο", "-----:.OO", strict=True)),
        **{"廿": "二十", "卅": "三十"},
    }
)
_TO_ARABIC = str.maketrans(f"{DIGITS}点O", "0123456789.0")
_ARABIC = re.compile(r"(?:[0-9]+|[1-9][0-9]{0,2}(?:,[0-9]{3})+)(?:\.[0-9]+)?")
_UNDER_TEN = re.compile(f"[0-9{DIGITS}](?:[点.][0-9{DIGITS}]+)?")
# Elsewhere 两 is a weight (五百两), or half of a rough number (三两, 两三).
_TWO = re.compile("^两(?=$|点)|两(?=[百千万亿兆])")
_UNITS = {"兆": 10**12, "亿": 10**8, "万": 10**4, "千": 1000, "百": 100, "十": 10}


def fold(text: str) -> str:
    """Spell full-width, Traditional and bankers' characters in one way, and letters as capitals."""
    return unicodedata.normalize("NFKC", text).translate(_FOLDS).upper().replace("个亿", "亿")


def read_digits(numeral: str) -> int | None:
    """Read a numeral that is spelt digit by digit, as a year is."""
    digits = numeral.translate(_TO_ARABIC)
    return int(digits) if digits.isascii() and digits.isdigit() else None


def read_number(numeral: str) -> Fraction | None:
    """Read a folded numeral. A rough one (三四百, 十二三) or a broken one gives None."""
    return _read(_TWO.sub("二", numeral))


def _read(numeral: str) -> Fraction | None:
    unit = next((unit for unit in _UNITS if unit in numeral), None)
    if unit is None:
        is_plain = _ARABIC.fullmatch(numeral) or _UNDER_TEN.fullmatch(numeral)
        return Fraction(numeral.translate(_TO_ARABIC).replace(",", "")) if is_plain else None
    size = _UNITS[unit]
    head, _, tail = numeral.partition(unit)
    count = Fraction(1) if unit == "十" and not head else _read(head)
    # Filings count in thousands and in millions: 1,234千元, 120百万元.
    may_be_large = size >= 10**4 or (size > 10 and head.isascii() and not tail)
    if not count or (count >= 10 and not may_be_large):
        return None
    if not tail:
        return count * size
    rest = _read_tail(tail, size)
    return count * size + rest if rest and rest < size and count.denominator == 1 else None


def _read_tail(tail: str, size: int) -> Fraction | None:
    if tail[0] in "点.":
        return _read(f"零{tail}")
    if tail[0] == "零" and tail[1:2] not in ("点", "."):
        return _read(tail[1:])
    if size == 10 or not _UNDER_TEN.fullmatch(tail):
        return _read(tail)
    # The last unit may go unsaid: 一万五 is 15,000.
    digit = read_digits(tail)
    return Fraction(digit * size, 10) if digit else None


def write_number(number: Fraction) -> str:
    """Write a finite decimal in full, with no exponent and no zeros after its last decimal."""
    exact = Context(prec=len(str(number.numerator)) + number.denominator.bit_length())
    return f"{exact.divide(Decimal(number.numerator), number.denominator):f}"
