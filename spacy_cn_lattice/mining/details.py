"""What the text says of a name: its class, attributes, subtitle and aliases."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..textio.files import read_text
from ..textio.sentences import SENTENCE_ENDS
from .units import Units, get_tag, normalize_words
from .weak import match_names

DEFAULT_TEMPLATES = Path(__file__).with_name("details.txt")
_MAX_PLACES, _REACH = 200, 60
# Private-use characters stand for the name, and flag the other names, while templates match.
_NAME, _OTHER = "\ue000", "\ue001"
_STOPS = rf"{SENTENCE_ENDS}，；：,;:（）()\s"
_IN_GAP = f"[^{SENTENCE_ENDS}；;\\n{_NAME}{_OTHER}]"
_PARTS = {
    "X": f"[”」』]?{_NAME}[”」』]?",
    "Y": f"(?P<value>[^{_STOPS}{_NAME}]{{1,24}})",
    # Only a name that opens its clause is still the subject of a later one.
    "…": f"(?:(?<![^\\W的]{_NAME})(?!的){_IN_GAP}{{0,24}}?[，,])?{_IN_GAP}{{0,2}}?",
    "，": "[，,（(]?",
}
_VALUE_END = f"(?![^{_STOPS}])"
_SURNAMES = (
    "王李张刘陈杨赵吴周徐孙朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘于蒋蔡余杜叶程苏魏吕丁"
    "任沈姚卢姜崔钟谭陆汪范廖贾夏韦付方邹孟熊秦邱尹薛闫段雷侯史陶黎贺顾毛郝龚邵万钱严覃武戴莫孔"
)
_QUOTES = "“”‘’「」『』\"'"


class Template(NamedTuple):
    field: str
    pattern: re.Pattern


def read_templates(path: Path = DEFAULT_TEMPLATES) -> list[Template]:
    templates = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (line := line.strip()) or line.startswith("#"):
            continue
        match = re.fullmatch(r"([^\s:：=]+)\s*[:：]\s*(\S+)", line)
        text = re.sub(r"…+|\.{3}", "…", match[2]) if match else ""
        if not match or text.count("X") != 1 or text.count("Y") != 1 or text.count("…") > 2:
            raise InputError(
                f"{path}, line {number}: expected a field and a template with one X, one Y and at "
                f"most two gaps, as in `origin: X…产于Y`, but found {line[:40]!r}."
            )
        pattern = "".join(_PARTS.get(char) or re.escape(char) for char in text)
        templates.append(Template(match[1], re.compile(pattern + _VALUE_END * text.endswith("Y"))))
    if not templates:
        raise InputError(f"{path} has no templates. Write one on each line, as `origin: X…产于Y`.")
    return templates


def find_details(
    units: Units, names: Sequence[str], templates: Sequence[Template]
) -> dict[str, dict[str, str]]:
    """Return each name's fields. One takes its commonest value, but `aliases` takes them all."""
    keys = dict(zip(names, normalize_words(list(names)), strict=True))
    firsts, ends, matched = match_names(units, {key: key for key in keys.values()})
    starts, places = units.offsets[firsts].tolist(), defaultdict(list)
    # In `text` a flag stands before each name, which moves the later ones along.
    text = _OTHER.join(units.text[a:b] for a, b in pairwise([0, *starts, len(units.text)]))
    for i, (key, start, end) in enumerate(zip(matched, starts, units.offsets[ends], strict=True)):
        places[key].append((start + i, end + i + 1))
    last_words = {units.words[i] for i in units.ids[ends - 1]}
    endings = _count_endings(names)
    details = {}
    for name in names:
        values: dict[str, Counter[str]] = {template.field: Counter() for template in templates}
        for start, end in places[keys[name]][:_MAX_PLACES]:
            context = text[max(0, start - _REACH) : start] + _NAME + text[end : end + _REACH]
            for field, pattern in templates:
                if match := pattern.search(context):
                    values[field].update(_clean(field, match["value"].replace(_OTHER, ""), name))
        found = {
            field: "|".join(counts) if field == "aliases" else counts.most_common(1)[0][0]
            for field, counts in values.items()
            if counts
        }
        if kind := _find_head(name, last_words, endings) or found.get("class"):
            found = {"class": kind} | found | {"class": kind}
        details[name] = found
    return details


def _find_head(name: str, last_words: set[str], endings: Counter[str]) -> str | None:
    """A Chinese name ends in its class: a common noun that ends other names too."""
    words = [name[-n:] for n in (3, 2) if n < len(name) and name[-n:] in last_words]
    nouns = [word for word in words if get_tag(word) in ("n", "j", "f", "vn")]
    nouns += [name[-1]] if get_tag(name[-1]) in ("n", "ng") else []
    return nouns[0] if nouns and endings[nouns[0]] > 1 else None


def _count_endings(names: Iterable[str]) -> Counter[str]:
    """What looks like a person's name counts against its ending, which is no class."""
    endings: Counter[str] = Counter()
    for name in set(names):
        vote = -1 if "·" in name or (len(name) < 4 and name[0] in _SURNAMES) else 1
        endings.update({name[-n:]: vote for n in range(1, min(len(name), 4))})
    return endings


def _clean(field: str, value: str, name: str) -> Iterator[str]:
    value = re.sub("^[为作做是于]|而得名$" if len(value) > 2 else "^$", "", value)
    if value.startswith(("的", "己")):  # The cue was part of a phrase, such as 带来自己的.
        return
    if quoted := re.match('[“「『‘"](.+?)[”」』’"](?![、和或])', value):
        value = quoted[1]
    if field == "class":
        value = value.rpartition("的")[2]
    parts = [value]
    if field == "aliases":
        parts = re.split("、|或者|或|(?<=[”」])和", value.removesuffix("等"))
    for part in parts:
        if (part := re.sub(f"[{_QUOTES}]", "", part)) not in ("", name):
            yield part
