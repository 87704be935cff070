"""What the text says of a name: its class, attributes, subtitle and aliases."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files import read_text
from .units import Units, get_tag

DEFAULT_TEMPLATES = Path(__file__).with_name("details.txt")
_MAX_PLACES, _REACH = 200, 60
# Private-use characters stand for the name, and flag the other names, while templates match.
_NAME, _OTHER = "\ue000", "\ue001"
_PARTS = {
    "X": f"[”」』]?{_NAME}[”」』]?",
    "Y": f"(?P<value>[^，。；：！？,;:!?（）()\\s{_NAME}]{{1,24}})",
    "…": f"[^。；！？;!?\\n{_NAME}{_OTHER}]{{0,24}}?",
    "，": "[，,（(]?",
}
_VALUE_END = "(?![^，。；：！？,;:!?（）()\\s])"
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
    return templates


def find_details(
    units: Units, names: Sequence[str], templates: Sequence[Template]
) -> dict[str, dict[str, str]]:
    """Return each name's fields. One takes its commonest value, but `aliases` takes them all."""
    any_name = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    places = defaultdict(list)
    for place in any_name.finditer(units.text):
        places[place[0]].append(place.span())
    endings = Counter(name[-n:] for name in set(names) for n in range(1, min(len(name), 4)))
    details = {}
    for name in names:
        values: dict[str, Counter[str]] = {template.field: Counter() for template in templates}
        for start, end in islice(places[name], _MAX_PLACES):
            sides = units.text[max(0, start - _REACH) : start], units.text[end : end + _REACH]
            context = _NAME.join(any_name.sub(_OTHER + r"\g<0>", side) for side in sides)
            for field, pattern in templates:
                if match := pattern.search(context):
                    values[field].update(_clean(field, match["value"].replace(_OTHER, ""), name))
        found = {
            field: "|".join(counts) if field == "aliases" else counts.most_common(1)[0][0]
            for field, counts in values.items()
            if counts
        }
        if kind := _find_head(name, endings) or found.get("class"):
            found = {"class": kind} | found | {"class": kind}
        details[name] = found
    return details


def _find_head(name: str, endings: Counter[str]) -> str | None:
    """A Chinese name ends in its class: the longest common noun that ends other names too."""
    heads = (name[-n:] for n in (3, 2, 1) if n < len(name))
    return next(
        (head for head in heads if endings[head] > 1 and get_tag(head) in ("n", "ng")), None
    )


def _clean(field: str, value: str, name: str) -> Iterator[str]:
    if field == "aliases":
        value = re.sub("^[为作做]", "", value)
    if quoted := re.match('[“「『‘"](.+?)[”」』’"](?![、和或])', value):
        value = quoted[1]
    if field == "class":
        value = value.rpartition("的")[2]
    parts = (
        re.split("、|或者|或|(?<=[”」])和", value.removesuffix("等"))
        if field == "aliases"
        else [value]
    )
    for part in parts:
        if (part := re.sub(f"[{_QUOTES}]", "", part)) not in ("", name):
            yield part
