"""Reading through the white space that only lays a text out."""

import re

_SPACE = re.compile(r"\s+")


def join_wraps(name: str) -> str:
    """Return a mention's text without the line wraps and OCR spaces in it.

    One space stays between Latin words, and between numbers that no line break parted.
    """

    def join(space: re.Match[str]) -> str:
        sides = name[space.start() - 1 : space.start()] + name[space.end() : space.end() + 1]
        is_wrap = space.group() != " " * len(space.group())
        if len(sides) < 2 or not sides.isascii():
            return ""
        return " " if sides.isalpha() or not is_wrap else ""

    return _SPACE.sub(join, name)
