"""Absolute dates and times of day, as ISO 8601 writes them. The texts here are folded."""

import datetime
import re

from .numerals import DIGITS, read_digits, read_number

# The hours, on a clock of 24, that each part of the day may have.
_PERIODS = {
    **dict.fromkeys(("凌晨", "半夜"), range(7)),
    **dict.fromkeys(("清晨", "早晨", "早上", "早间", "今晨", "今早", "晨", "早"), range(1, 12)),
    **{"上午": range(1, 13), "中午": range(11, 15), "正午": range(12, 13)},
    **dict.fromkeys(("下午", "午后"), range(12, 24)),
    **dict.fromkeys(("傍晚", "晚上", "晚间", "今晚", "昨晚", "当晚", "晚"), range(17, 24)),
    **dict.fromkeys(("夜间", "夜里", "深夜", "夜"), (*range(19, 24), *range(6))),
}
PERIOD = "|".join(_PERIODS)

_N = f"[0-9O{DIGITS}两十]{{1,4}}"
_WRITTEN_DATE = re.compile(
    r"(?:[0-9]{1,2}\.(?=[0-9]{4}年))?"  # a list's number, which a tagger may take in
    f"(?P<era>公元|西元|(?:中华)?民国)?(?P<year>[0-9O{DIGITS}两十百千]{{1,8}}|元)年"
    f"(?:度|(?P<month>{_N}|元)月(?:份|(?P<day>{_N})[日号]|(?P<bare_day>[0-9]{{1,2}})$)?)?"
)
_NUMERIC_DATE = re.compile(
    r"(?P<year>[12][0-9]{3})(?:([-/.])(?P<month>[0-9]{1,2})(?:\2(?P<day>[0-9]{1,2})日?)?)?(?![0-9])"
)
_COMPACT_DATE = re.compile("(?P<year>(?:19|20)[0-9]{2})(?P<month>[0-9]{2})(?P<day>[0-9]{2})")
_AFTER_DAY = re.compile(r",?(?:\(?(?:星期|周|礼拜)[一二三四五六日天]\)?)?[ ,T]?")
_TIME = re.compile(
    f"(?:北京时间)?(?P<period>{PERIOD})?(?P<hour>{_N})"
    "(?::(?P<mm>[0-9]{2})(?::(?P<ss>[0-9]{2}))?分?"
    f"|(?P<mark>[点时])(?:钟|(?P<part>半|一刻|三刻)钟?|(?P<minute>{_N})(?:分(?:(?P<second>{_N})秒)?)?)?"
    r"|(?=[AP]))[整正]?(?:(?P<half>[AP])\.?M\.?)?"
)
_PARTS = {"半": 30, "一刻": 15, "三刻": 45}
# What may follow a date and leave it certain: a part of that day, or a rough time in it.
_ROUGH_TIME = re.compile(f"(?:{PERIOD})?(?:{_N}[点时:](?:{_N}分?|半)?(?:许|多钟?|左右))?")
_FIRST_YEAR_OF_REPUBLIC = 1912


def read_moment(text: str) -> str:
    """Return `2024`, `2024-03`, `2024-03-18`, `14:30`, `2024-03-18T14:30`, or an empty string."""
    match = _WRITTEN_DATE.match(text) or _NUMERIC_DATE.match(text) or _COMPACT_DATE.match(text)
    if not match or _TIME.fullmatch(text):
        return _read_time(text)
    date, rest = _read_date(match), text[match.end() :]
    if not rest or not date:
        return date
    if date.count("-") < 2:
        return ""
    rest = _AFTER_DAY.sub("", rest, count=1)
    if time := _read_time(rest):
        return f"{date}T{time}"
    return date if _ROUGH_TIME.fullmatch(rest) or _TIME.fullmatch(rest) else ""


def _read_date(match: re.Match[str]) -> str:
    groups = match.groupdict()
    era, written = groups.get("era") or "", groups["year"]
    year = read_digits(written) or _read_count(written)
    parts = [groups["month"], groups["day"] or groups.get("bare_day")]
    counts = [_read_count(part) for part in parts if part]
    if year < 1 or min(counts, default=1) < 1:
        return ""
    if era.endswith("民国"):
        if year > 200:
            return ""
        year += _FIRST_YEAR_OF_REPUBLIC - 1
    elif not era and not _is_year(written, year, is_alone=not counts):
        return ""
    if match.re is _NUMERIC_DATE and counts == [(year + 1) % 100] and match[2] in "-/":
        return ""  # 2010-11 is as likely a season
    try:
        date = datetime.date(year, *[*counts, 1, 1][:2])
    except ValueError:
        return ""
    return date.isoformat()[: 4 + 3 * len(counts)]


def _is_year(written: str, year: int, *, is_alone: bool) -> bool:
    """98年 lacks its century, and 两千年, 1500年 and 5000年 are more often lengths of time."""
    if not is_alone:
        return year >= 1000
    is_round = written.isascii() and year % 100 == 0 and year < 1900
    return 1000 <= year <= 2100 and read_digits(written) is not None and not is_round


def _read_count(numeral: str) -> int:
    """Read a month, a day, an hour or the like, with any leading zero. No count gives -1."""
    if numeral == "元":
        return 1
    if numeral.isascii():
        number = read_digits(numeral)
        return -1 if number is None else number
    count = read_number(numeral.lstrip("零0O") or "零")
    return -1 if count is None else int(count)


def _read_time(text: str) -> str:
    if not (match := _TIME.fullmatch(text)):
        return ""
    if match["minute"] and len(match["minute"]) == 1 and "分" not in text and text[-1] != "十":
        return ""  # 三点五 is a number
    hour = _read_hour(match)
    minute = _PARTS.get(match["part"]) or _read_count(match["mm"] or match["minute"] or "0")
    second = match["ss"] or match["second"]
    counts = [minute, _read_count(second)] if second else [minute]
    if hour is None or not all(0 <= count < 60 for count in counts) or (hour == 24 and any(counts)):
        return ""
    return ":".join(f"{count:02}" for count in (hour, *counts))


def _read_hour(match: re.Match[str]) -> int | None:
    hour = _read_count(match["hour"])
    if not 0 <= hour <= 24:
        return None
    if match["half"]:
        return hour % 12 + 12 * (match["half"] == "P") if 1 <= hour <= 12 else None
    if match["period"]:
        hours = _PERIODS[match["period"]]
        readings = (hour, (hour + 12) % 24) if 1 <= hour <= 12 else (hour,)
        return next((reading for reading in readings if reading in hours), None)
    # 时 and the colon go with a clock of 24 hours. 三点 may be at night or in the afternoon.
    is_open = match["mark"] == "点" and 1 <= hour <= 12 and match["hour"][0] != "0"
    return None if is_open else hour
