"""Sums of money and percentages, each as a number and its unit. The texts here are folded."""

import re
from fractions import Fraction

from .numerals import DIGITS, NUMERAL, read_number

Amount = tuple[Fraction, str]

_NAMES = {
    "CNY": "人民币 RMB CN¥ RMB¥",
    "USD": "美元 美金 美刀 US$",
    "HKD": "港元 港币 HK$",
    "TWD": "新台币 台币 NT$ NTD",
    "MOP": "澳门元 澳门币 MOP$",
    "EUR": "欧元 €",
    "GBP": "英镑 £",
    "JPY": "日元 日币 JP¥",
    "KRW": "韩元 韩币 ₩",
    "AUD": "澳元 澳大利亚元 A$ AU$",
    "CAD": "加元 加币 加拿大元 CA$",
    "SGD": "新加坡元 新元 S$",
    "NZD": "新西兰元 纽币 NZ$",
    "CHF": "瑞士法郎 瑞郎",
    "RUB": "卢布 俄罗斯卢布 ₽",
    "INR": "印度卢比 ₹",
    "THB": "泰铢 ฿",
    "VND": "越南盾 ₫",
    "NOK": "挪威克朗",
    "SEK": "瑞典克朗",
    "DKK": "丹麦克朗",
    "BRL": "雷亚尔 巴西雷亚尔 R$",
    "IDR": "印尼盾",
    "MYR": "林吉特 令吉",
}
_CODES = {name: code for code, names in _NAMES.items() for name in (code, *names.split())}
# These serve several currencies: each has its usual one, unless the amount names another.
_USUAL = {"$": "USD", "¥": "CNY", "元": "CNY", "块": "CNY", "角": "CNY", "毛": "CNY", "分": "CNY"}
CURRENCY = "|".join(map(re.escape, sorted([*_CODES, "$", "¥"], key=len, reverse=True)))

_DIGIT = f"[0-9{DIGITS}两]"
_MONEY = re.compile(
    rf"(?P<sign>[-负+])?(?:\(?(?P<name>{CURRENCY})\)?(?:\(?[大小]写\)?)?:?(?P<symbol>[$¥])?)?"
    rf"(?P<inner_sign>[-负])?(?:(?P<whole>{NUMERAL})(?:(?P<unit>{CURRENCY}|元|块)又?|(?=$|\(|整)))?"
    rf"(?:零?(?P<tenths>{_DIGIT})(?P<dime>[角毛]))?"
    rf"(?:(?P<zero>零)?(?P<rest>{NUMERAL})(?P<cent>美分|分)?)?"
    rf"钱?[整正]?(?:\(?(?P<last>{CURRENCY})\)?)?整?"
)
_PERCENT = re.compile(
    rf"(?P<sign>[-负+])?(?:(?P<number>{NUMERAL})(?P<mark>[%‰‱]|个?百分点|个?基点)"
    rf"|(?P<base>百|千|万|十万|百万)分之(?P<inner_sign>[-负])?(?P<share>{NUMERAL})"
    rf"|(?P<tenths>{NUMERAL})成(?P<rest>{_DIGIT}|半)?)"
)
_BASES = {"%": 100, "‰": 1000, "‱": 10**4, "百": 100, "千": 1000, "万": 10**4}
_BASES |= {"十万": 10**5, "百万": 10**6, "基点": 10**4, "个基点": 10**4}


def read_money(text: str) -> Amount | None:
    """The unit is an ISO 4217 code, or empty for a bare number."""
    if not (match := _MONEY.fullmatch(text)):
        return None
    marks = [match[key] for key in ("name", "symbol", "unit", "dime", "cent", "last") if match[key]]
    codes = {"USD" if mark == "美分" else _CODES[mark] for mark in marks if mark not in _USUAL}
    whole = read_number(match["whole"]) if match["whole"] else Fraction(0)
    cents = _read_cents(match)
    if whole is None or cents is None or len(codes) > 1 or not (match["whole"] or cents):
        return None
    if cents and whole.denominator > 1:
        return None
    unit = codes.pop() if codes else _USUAL[marks[0]] if marks else ""
    return _get_sign(match) * (whole + cents / 100), unit


def _read_cents(match: re.Match[str]) -> Fraction | None:
    tenths, rest = (read_number(match[key] or "0") for key in ("tenths", "rest"))
    if tenths is None or rest is None:
        return None
    if not match["rest"] or match["cent"]:
        return 10 * tenths + rest if not match["tenths"] or rest < 10 else None
    # The last unit may go unsaid: 三块五, 三块零五, 五毛二.
    if len(match["rest"]) > 1 or not (match["tenths"] or match["unit"] in ("元", "块")):
        return None
    return 10 * tenths + (rest if match["tenths"] or match["zero"] else 10 * rest)


def read_percentage(text: str) -> Amount | None:
    """The unit is `%`, also for 万分之五 and 三成, or `pp` for percentage points."""
    if not (match := _PERCENT.fullmatch("100%" if text == "百分之百" else text)):
        return None
    number = read_number(match["number"] or match["share"] or match["tenths"])
    rest = read_number((match["rest"] or "0").replace("半", "5"))
    if number is None or rest is None:
        return None
    base = 10 if match["tenths"] else _BASES.get(match["mark"] or match["base"], 100)
    unit = "pp" if text.endswith("点") else "%"
    return _get_sign(match) * (number * 100 / base + rest), unit


def _get_sign(match: re.Match[str]) -> int:
    return -1 if match["inner_sign"] or match["sign"] in ("-", "负") else 1
