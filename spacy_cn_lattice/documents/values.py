"""The value of a date, a time, an amount or a percentage. Where in doubt there is none."""

import re
from functools import lru_cache

from .amounts import CURRENCY, read_money, read_percentage
from .dates import PERIOD, read_moment
from .labels import LabelKind, classify_label
from .numerals import DIGITS, fold, write_number

NO_VALUE = ("", "")
_MAX_CHARS, _CONTEXT_CHARS = 120, 12

_BLANK = re.compile(r"[\s\u200b-\u200d\ufeff]+")
# Spaces that part one number's digits: those that OCR puts after each, and those between thousands.
_SPACED_NUMBER = re.compile(r"(?<![0-9])(?:[0-9](?: [0-9])+|[0-9]{1,3}(?: [0-9]{3})+)(?![0-9])")
_HOUR = re.compile(r"[0-9]{1,2}:")

# A tagger may leave out of a mention a word that is part of its value, as 港币 before 100元. The
# start of a range may lie between: 下午 is also a part of 5时 in 下午2时至5时.
_LEADS = {
    LabelKind.MOMENT: re.compile(
        f"(?<![最提尽较])(?P<lead>{PERIOD}|民国)(?:(?P<start>[0-9{DIGITS}两十:点时分半]+)[-~至到]+)?$"
    ),
    LabelKind.MONEY: re.compile(f"(?<![0-9{DIGITS}十百千万亿元A-Z])(?P<lead>{CURRENCY}|HK|NT|US)$"),
}
_LATER_CURRENCY = re.compile(rf"\((?:{CURRENCY})\)")
# These show that the figure is a rough one, or that the date is in another calendar.
_DOUBT_BEFORE = re.compile(
    "(?:(?:(?<![合违公条签契预履节纽特续解])约|大概)[为合计有是在于]?(?:人民币)?"
    "|(?<![最附靠])近|[几数]十|公元前|[农農阴陰旧舊][历曆歷])$"
)
_DOUBT_AFTER = re.compile(r"左右|上下|前[后後]|\([农農阴陰旧舊][历曆歷]\)")
# Where one of these matches at an end of a mention, the mention has only a part of a number.
_CUT = re.compile(
    f"(?<=[0-9])(?:[0-9万亿]|,[0-9]{{3}}|\\.[0-9](?![0-9]{{3}}年)|[余餘多][万亿元])"
    f"|(?<=[0-9],)[0-9]{{3}}(?![0-9])|(?<=[0-9]\\.)[0-9](?![0-9]{{3}}[-/年])"
    f"|(?<=[{DIGITS}十百千万亿])(?:[{DIGITS}十百千万亿]|[余餘多][万亿元])"
    "|(?<=分之)|(?<=[时点分0-9])许(?!某)"
)
_MINUS = re.compile("(?<![0-9%元万亿-])[-负]$")
# A bare number may have its unit later: past a wrap, or as 3万 has in 3万至5万美元.
_LATER_UNIT = re.compile(f"[-~至到、]?[0-9{DIGITS}]|[.,][0-9]|[十百千万亿元块多余]|{CURRENCY}")


def read_value(text: str, start: int, end: int, label: str) -> tuple[str, str]:
    """Return the value of a mention in a text, and its unit. Both are empty if it has none."""
    kind = classify_label(label)
    if (
        kind not in (LabelKind.MOMENT, LabelKind.MONEY, LabelKind.PERCENT)
        or end - start > _MAX_CHARS
    ):
        return NO_VALUE
    written = _join(fold(text[start:end]))
    before = fold(text[max(start - _CONTEXT_CHARS, 0) : start])
    after = fold(text[end : end + _CONTEXT_CHARS])
    around = before + written + after
    if _CUT.match(around, len(before)) or _CUT.match(around, len(before + written)):
        return NO_VALUE
    before, after = _BLANK.sub("", before), _BLANK.sub("", after)
    if _DOUBT_BEFORE.search(before) or _DOUBT_AFTER.match(after):
        return NO_VALUE
    if kind != LabelKind.MOMENT and _MINUS.search(before):
        return NO_VALUE
    if kind == LabelKind.MONEY and (currency := _LATER_CURRENCY.match(after)):
        written += currency[0]
    value, unit = _read_with_lead(before, written, kind) or _read(written, kind)
    is_bare = kind == LabelKind.MONEY and not unit
    return NO_VALUE if is_bare and _LATER_UNIT.match(after) else (value, unit)


def _read_with_lead(before: str, written: str, kind: LabelKind) -> tuple[str, str] | None:
    if kind not in _LEADS or not (match := _LEADS[kind].search(before)):
        return None
    value, unit = _read(match["lead"] + written, kind)
    # A range that would end before it starts has run into the next day: 晚上10:00至6:00.
    earliest = read_moment(match["lead"] + match["start"]) if match.lastgroup == "start" else ""
    return (value, unit) if value > earliest else None


@lru_cache(maxsize=4096)
def _read(written: str, kind: LabelKind) -> tuple[str, str]:
    if kind == LabelKind.MOMENT:
        return read_moment(written), ""
    amount = (read_money if kind == LabelKind.MONEY else read_percentage)(written)
    return (write_number(amount[0]), amount[1]) if amount else NO_VALUE


def _join(written: str) -> str:
    """Drop white space, except where it parts two numbers, as in `2024-03-18 14:30`."""

    def join(space: re.Match[str]) -> str:
        sides = written[space.start() - 1 : space.start()], written[space.end() : space.end() + 1]
        is_wrap = bool(space[0].strip(" ")) and not _HOUR.match(written, space.end())
        return " " if all(map(str.isdigit, sides)) and not is_wrap else ""

    return _SPACED_NUMBER.sub(lambda number: number[0].replace(" ", ""), _BLANK.sub(join, written))
