"""Random forms: some fields in some order, as keyed text, bare values, JSON, tags or a table.

A field `x` is the rules `x_key`, `x_code` (its key in a program) and `x_value` of fields.txt.
"""

from collections.abc import Callable, Iterable, Sequence
from random import Random

from forms.filling import Grammar

from spacy_cn_lattice.types import Record

from .pieces import join

Fill = Callable[[str], Record]
Piece = Record | str


def _weave(pieces: Iterable[Piece], separator: Piece) -> Record:
    return join([part for piece in pieces for part in (separator, piece)][1:])


def _lay_keyed(fields: Sequence[str], fill: Fill, rng: Random) -> Record:
    """A pattern such as `【K】V` and a separator are mostly kept for the whole form."""
    (head, middle, tail), separator = fill("key_pattern").text.split("§"), fill("separator")
    parts: list[Piece] = [fill("form_title")]
    for number, field in enumerate(fields, 1):
        if number > 1:
            parts.append(separator if rng.random() < 0.9 else fill("separator"))
        key, value = fill(f"{field}_key"), fill(f"{field}_value")
        parts += [head.replace("N", str(number)), key, middle, value, tail]
    return join(parts)


def _lay_bare(fields: Sequence[str], fill: Fill, rng: Random) -> Record:
    separator = fill("bare_separator")
    rows = (
        _weave((fill(f"{field}_value") for field in fields[:5]), separator)
        for _ in range(rng.choice((1, 1, 1, 2, 3)))
    )
    return _weave(rows, "\n")


def _lay_code(fields: Sequence[str], fill: Fill, rng: Random) -> Record:
    start, head, middle, tail, separator, end = fill("code_pattern").text.split("§")
    kind, pairs = rng.choice(("code", "code", "key")), []
    for field in fields:
        key = fill(f"{field}_{kind}").text
        pairs.append(join([head, key, middle, fill(f"{field}_value"), tail.replace("K", key)]))
    return join([start, _weave(pairs, separator), end])


def _lay_table(fields: Sequence[str], fill: Fill, rng: Random) -> Record:
    start, separator, end = fill("row_pattern").text.split("§")
    header = rng.choice((["key"], ["key"], ["code"], []))
    rows = [
        join([start, _weave((fill(f"{field}_{kind}") for field in fields[:5]), separator), end])
        for kind in header + ["value"] * rng.randint(1, 3)
    ]
    if header and start.startswith("|"):
        rows.insert(1, join(["|", "---|" * len(fields[:5])]))
    return _weave(rows, "\n")


_LAYOUTS = {_lay_keyed: 11, _lay_bare: 4, _lay_code: 2, _lay_table: 2}


def make_form(grammar: Grammar, rng: Random) -> Record:
    def fill(rule: str) -> Record:
        return grammar.fill(f"{{{rule}}}", rng)

    usual = [field for field in fill("field_set").text.split() if rng.random() < 0.8]
    extra = [fill("any_field").text for _ in range(rng.randint(1, 2))]
    fields = list(dict.fromkeys(usual + extra))
    if rng.random() < 0.5:
        rng.shuffle(fields)
    (lay,) = rng.choices(list(_LAYOUTS), list(_LAYOUTS.values()))
    return lay(fields, fill, rng)
