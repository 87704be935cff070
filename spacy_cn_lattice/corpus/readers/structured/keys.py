"""What people call each part of an annotation. A name is a hint; the spans' own texts are proof."""

import re
from collections.abc import Iterable

from ....errors import InputError
from ....textio.tables import normalize_heading
from ...source import SourceFile

# For each role, the best names first. A group of names that are equally good is one pattern.
_NAMES = {
    "text": [
        "text",
        "data",
        "(original|raw|source|full|input)?(text|sent(ence)?|content|context|doc(ument)?|passage)a?"
        "|query|input|utterance|body|文本|原文|句子|正文|内容",
        "tokens?|words|chars|characters",
    ],
    "spans": [
        "(gold|named)?(entities|entity(list|mentions|spans)|ents|spans|labels?|annotations?|ners?"
        "|mentions?)|实体(列表)?|标注"
    ],
    "start": [
        "start",
        "startoffset",
        "(?!token|word).*(start|begin)(?!token|word).*|from|s|b|left|offset|pos|.*(开始|起始|起点).*",
        ".*(start|begin).*",
    ],
    "end": [
        "end",
        "endoffset",
        "(?!token|word)(.*(end|stop)(s|idx|index|pos|position|char|offset|inx)?)|to|e|right"
        "|.*(结束|终止|终点).*",
        "end.*|.*end",
    ],
    "length": ["(span|entity)?(len|length|size)|长度"],
    "label": [
        "labels",
        "label",
        "type",
        "(ent|entity|label|ner?|span)?(type|label|tag|class|category|kind)(name)?s?"
        "|(实体)?(类型|类别|标签)",
        ".*(type|label|tag|class|category).*",
    ],
    "name": [
        "text",
        "(ent|entity|span|mention)?(text|name|word|mention|value|string|str|surface|term|entity)"
        "|实体(名称?|文本)?|名称|词语?",
    ],
    "tags": ["(ner|bio|bmes|entity)(tags?|labels?|ids)?", "tags?|labels?|(tag|label)ids|标签|标注"],
    "other": [
        "(.*id|uid|relations?|comments|meta|predictions|tokens|createdat|updatedat|annotator)"
    ],
}
_PATTERNS = {role: [re.compile(name) for name in names] for role, names in _NAMES.items()}


def get_hint(role: str, key: str) -> int:
    """Return how well a key's name suits a role. 0 is not at all."""
    name, patterns = normalize_heading(key.rpartition(".")[2]), _PATTERNS[role]
    return next((len(patterns) - i for i, p in enumerate(patterns) if p.fullmatch(name)), 0)


def keep_best(role: str, keys: Iterable[str]) -> list[str]:
    """Return the keys whose names suit the role best: all of them, if none does."""
    hints = {key: get_hint(role, key) for key in keys}
    return [key for key, hint in hints.items() if hint == max(hints.values())]


def get_given(source: SourceFile, line: int | str, role: str, keys: Iterable[str]) -> str | None:
    """Return the key that the user gave the role. A nested key needs only its last part."""
    if (given := source.options.keys.get(role)) is None:
        return None
    keys = list(keys)
    for key in (*(k for k in keys if k == given), *(k for k in keys if k.endswith(f".{given}"))):
        return key
    raise doubt(source, line, f"there is no key {given!r} for the {role}", role, keys)


def doubt(
    source: SourceFile, line: int | str, cause: str, role: str, keys: Iterable[str]
) -> InputError:
    remedy = f' Correct the file. Or name the right key with `keys="{role}=KEY"`.'
    shown = ", ".join(repr(key[:40]) for key in list(keys)[:30])
    return source.error(line, f"{cause}. The keys are {shown}.{remedy}")
