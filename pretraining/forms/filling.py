r"""Fill frames from a weighted grammar whose expansions carry labelled spans.

In a frame:

    {rule}        one of the rule's alternatives. A rule that is named in capitals, such as DATE
                  or DATE.day, makes a mention with that label. Only the outermost one is kept.
    [GPE 北京]    a mention
    (a|b|)        one of the choices
    {1-12}        a number; {01-12} is padded, and {1-12:zh} is spelt as `numerals` says
    \(            the character itself

In a grammar file, `= rule` is followed by a frame on each line, `= rule words` by frames with
spaces between them (`_` is a space inside one), and `= rule chars` by single characters. A line
that starts with `3* ` has three times the weight, and one that starts with `# ` is a comment.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from random import Random

from spacy_cn_lattice.types import Mention, Record

from .numerals import SPELLINGS

GRAMMAR = Path(__file__).parent / "grammar"

_TOKEN = re.compile(r"\\.|\{[^{}]+\}|\[[A-Z_]+ |[]()|]|[^][\\{}()|]+|.")
_NUMBER = re.compile(r"(\d+)-(\d+)(?::(\w+))?")
_LABEL = re.compile(r"([A-Z_]{2,})(?:\.\w+)?")
_SPACE = re.compile(r"_(?!\w*\})")
_LINE = re.compile(r"(?:(\d+)\* )?(.*)")
_SPLITS: dict[str, Callable[[str], Iterable[str]]] = {
    "lines": lambda line: [line],
    "words": lambda line: [_SPACE.sub(" ", word) for word in line.split()],
    "chars": lambda line: line.replace(" ", ""),
}

# A part is literal text, or a function that extends the text so far and adds to its mentions.
Part = str | Callable[[str, list[Mention], Random], str]


def _extend(part: Part, text: str, mentions: list[Mention], rng: Random) -> str:
    return text + part if isinstance(part, str) else part(text, mentions, rng)


def _join(parts: list[Part]) -> Part:
    def extend(text: str, mentions: list[Mention], rng: Random) -> str:
        for part in parts:
            text = _extend(part, text, mentions, rng)
        return text

    return parts[0] if len(parts) == 1 else extend


def _choose(choices: list[Part]) -> Part:
    def extend(text: str, mentions: list[Mention], rng: Random) -> str:
        return _extend(choices[int(rng.random() * len(choices))], text, mentions, rng)

    return extend


def _mark(part: Part, label: str) -> Part:
    def extend(text: str, mentions: list[Mention], rng: Random) -> str:
        longer = _extend(part, text, [], rng)
        mentions.append(Mention(len(text), len(longer), label))
        return longer

    return extend


def _count(low: str, high: str, spelling: str | None) -> Part:
    spell = SPELLINGS[spelling] if spelling else f"{{:0{len(low)}}}".format
    numbers = range(int(low), int(high) + 1)
    return lambda text, mentions, rng: text + spell(rng.choice(numbers))


class Grammar:
    """The rules of some grammar files. A rule that occurs twice has the alternatives of both."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._rules: dict[str, list[Part]] = {}
        self._frames: dict[str, Part] = {}
        self._defined: set[str] = set()
        for path in paths:
            self._read(path)
        if missing := self._rules.keys() - self._defined:
            raise ValueError(f"These rules are used but not defined: {sorted(missing)}")

    def set_words(self, rule: str, words: Sequence[str]) -> None:
        """Make literal words the only alternatives of a rule."""
        self._rules.setdefault(rule, [])[:] = words

    def set_maker(self, rule: str, make: Callable[[Random], str]) -> None:
        """Make a function's text the only alternative of a rule."""
        self._rules.setdefault(rule, [])[:] = [lambda text, mentions, rng: text + make(rng)]

    def fill(self, frame: str, rng: Random) -> Record:
        if frame not in self._frames:
            self._frames[frame] = self._compile(frame)
        mentions: list[Mention] = []
        return Record(_extend(self._frames[frame], "", mentions, rng), mentions, [])

    def _read(self, path: Path) -> None:
        for section in re.split("^= ", path.read_text("utf-8"), flags=re.MULTILINE)[1:]:
            header, *lines = section.splitlines()
            rule, _, layout = header.partition(" ")
            self._defined.add(rule)
            for line in lines:
                if line and not line.startswith("# "):
                    weight, body = _LINE.findall(line)[0]
                    parts = [self._compile(frame) for frame in _SPLITS[layout or "lines"](body)]
                    self._rules.setdefault(rule, []).extend(parts * int(weight or 1))

    def _compile(self, frame: str) -> Part:
        try:
            return self._parse(iter(_TOKEN.findall(frame)), "")
        except ValueError as error:
            raise ValueError(f"{error} in the frame {frame!r}") from None

    def _parse(self, tokens: Iterator[str], closer: str) -> Part:
        choices: list[list[Part]] = [[]]
        while (token := next(tokens, "")) != closer:
            if token in ("", ")", "]", "[", "{", "}"):
                raise ValueError("A bracket has no partner")
            if token == "|":
                choices.append([])
            elif token == "(":
                choices[-1].append(self._parse(tokens, ")"))
            elif token[0] == "[":
                choices[-1].append(_mark(self._parse(tokens, "]"), token[1:-1]))
            elif token[0] == "{":
                choices[-1].append(self._refer(token[1:-1]))
            else:
                choices[-1].append(token[1:] if token[0] == "\\" else token)
        parts = [_join(choice) for choice in choices]
        return parts[0] if len(parts) == 1 else _choose(parts)

    def _refer(self, rule: str) -> Part:
        if number := _NUMBER.fullmatch(rule):
            return _count(*number.groups())
        part = _choose(self._rules.setdefault(rule, []))
        label = _LABEL.fullmatch(rule)
        return _mark(part, label[1]) if label else part


def read_grammar(*more: Path) -> Grammar:
    """Return a new copy of this package's grammar, with the rules of more files."""
    return Grammar([*sorted(GRAMMAR.glob("*.txt")), *more])


_get_grammar = cache(read_grammar)


def fill(frame: str, rng: Random) -> Record:
    """Fill a frame, such as `{PER}去了[GPE (北京|上海)]`, from this package's grammar."""
    return _get_grammar().fill(frame, rng)
