"""Put labelled texts together."""

import re
from collections.abc import Iterable
from random import Random

from forms.editing import Edit, apply_edits, join_records

from spacy_cn_lattice.types import Record

_PAUSE = re.compile("[，。；！？]")
_MERGING = re.compile("[0-9A-Za-z][0-9A-Za-z+]")


def join(parts: Iterable[Record | str]) -> Record:
    """Concatenate, with a space wherever two codes would otherwise merge into one."""
    whole = Record("", [], [])
    for part in parts:
        record = Record(part, [], []) if isinstance(part, str) else part
        ends_in_link = any(m.label == "URL" and m.end == len(whole.text) for m in whole.mentions)
        last = "0" if ends_in_link else whole.text[-1:]
        if _MERGING.fullmatch(last + record.text[:1]):
            whole = whole._replace(text=whole.text + " ")
        whole = join_records(whole, record)
    return whole


def splice(context: Record, clause: Record, rng: Random) -> Record:
    """Put a clause into a sentence, at its start or after one of its pauses."""
    marked = [*(mention[:2] for mention in context.mentions), *context.unknown]
    pauses = (match.end() for match in _PAUSE.finditer(context.text))
    place = rng.choice([0, *(p for p in pauses if not any(a < p < b for a, b in marked))])
    ending = "，" if place < len(context.text) else "。"
    longer = apply_edits(context, [Edit(place, place, clause.text + ending)])
    moved = apply_edits(clause, [Edit(0, 0, context.text[:place])])
    return Record(
        longer.text,
        sorted(longer.mentions + moved.mentions),
        sorted(longer.unknown + moved.unknown),
    )
