"""The rule language: `name: weight  atom & !atom => atom | atom`, one rule to a line."""

import math
import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

from ..errors import InputError
from .evidence import SIGNATURES

HARD = math.inf
HIDDEN = "label"
_RULE = re.compile(r"(?:(\w+)\s*:\s*)?(\S+)\s+(.+)")
_TERM = r'\s*(?:"[^"]*"|\w+)\s*'
_LITERAL = re.compile(rf"\s*(!?)\s*(\w+)\s*\(({_TERM}(?:,{_TERM})*)\)\s*")
# Outside strings, which an even number of quotes then follow.
_OUTSIDE = r'(?=(?:[^"]*"[^"]*")*[^"]*$)'
_MAX_LENGTH = 1000


class Variable(NamedTuple):
    name: str


class Literal(NamedTuple):
    predicate: str
    terms: tuple[Variable | str, ...]
    is_positive: bool


class Rule(NamedTuple):
    name: str
    weight: float
    formula: str
    body: tuple[Literal, ...]
    head: tuple[Literal, ...]


def parse_rules(text: str, source: str) -> list[Rule]:
    rules = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if len(line) > _MAX_LENGTH:
                raise InputError(f"a line may have {_MAX_LENGTH} characters at most")
            if line := re.split(r'^((?:[^"#]|"[^"]*")*)#.*', line.lstrip("\ufeff"))[:2][-1].strip():
                rules.append(_parse_rule(line))
        except InputError as error:
            raise InputError(f"{source}, line {number}: {error}.") from None
    return rules


def format_rules(rules: Iterable[Rule]) -> str:
    lines = []
    for name, weight, formula, *_ in rules:
        title = "" if name == formula else f"{name}: "
        lines.append(f"{title}{'hard' if weight == HARD else weight}  {formula}\n")
    return "".join(lines)


def _parse_rule(line: str) -> Rule:
    match = _RULE.fullmatch(line)
    if not match or len(sides := re.split(f"=>{_OUTSIDE}", match[3])) != 2:
        raise InputError('expected a weight, a body, => and a head, as in `1.5 text(a, "梨") => …`')
    name, weight, formula = match.groups()
    if weight != "hard" and not re.fullmatch(r"[+-]?\d{0,6}\.?\d{1,20}(e-\d+)?", weight):
        raise InputError(f"the weight is {weight!r}, and should be a number or `hard`")
    body = [_parse_literal(part) for part in re.split(f"&{_OUTSIDE}", sides[0])]
    parts = [] if sides[1].strip() == "false" else re.split(rf"\|{_OUTSIDE}", sides[1])
    head = [_parse_literal(part) for part in parts]
    _check_variables(body, head)
    value = HARD if weight == "hard" else float(weight)
    return Rule(name or formula, value, formula, tuple(body), tuple(head))


def _parse_literal(text: str) -> Literal:
    if not (match := _LITERAL.fullmatch(text)):
        raise InputError(
            f'{text.strip()!r} is not an atom such as label(a, "ORG"). Join a body with &, and a '
            "head with |"
        )
    negation, predicate, arguments = match.groups()
    if predicate not in SIGNATURES:
        known = get_close_matches(predicate, SIGNATURES, n=1) or sorted(SIGNATURES)
        raise InputError(f"there is no predicate {predicate!r}. Try {', '.join(known)}")
    terms: list[Variable | str] = []
    for term in map(str.strip, re.findall(_TERM, arguments)):
        if term[0] != '"' and not re.fullmatch("[a-z][a-z0-9_]*", term):
            raise InputError(f'{term} is not a variable, which is in lower case. Write "{term}"')
        terms.append(term[1:-1] if term[0] == '"' else Variable(term))
    if len(terms) != (n_wanted := len(SIGNATURES[predicate])):
        raise InputError(f"{predicate} takes {n_wanted} arguments, not {len(terms)}")
    return Literal(predicate, tuple(terms), not negation)


def _check_variables(body: list[Literal], head: list[Literal]) -> None:
    kinds: dict[Variable, str] = {}
    bound = {v for x in body if x.is_positive and x.predicate != "differ" for v in x.terms}
    for literal in body + head:
        for term, kind in zip(literal.terms, SIGNATURES[literal.predicate], strict=True):
            if isinstance(term, str):
                if kind == "s":
                    raise InputError(
                        f'{literal.predicate} takes a span, not "{term}". Use text(a, …)'
                    )
            elif kinds.setdefault(term, kind) != kind:
                raise InputError(f"{term.name} stands both for a span and for text")
            elif term not in bound:
                raise InputError(f"{term.name} must also be in an atom of the body that has no !")
    if all(literal.predicate != HIDDEN for literal in body + head):
        raise InputError("the rule has no label(…), so it could change nothing")
