"""Change a record's text, and keep its ranges in step."""

from collections.abc import Iterable
from typing import NamedTuple

from spacy_cn_lattice.types import Mention, Record


class Edit(NamedTuple):
    """New text for a range, which must not cross the edge of a mention."""

    start: int
    end: int
    text: str


def apply_edits(record: Record, edits: Iterable[Edit]) -> Record:
    """Apply edits that do not overlap. An insertion at the edge of a range lies outside it."""
    edits = sorted(edits, key=lambda edit: edit[:2])
    pieces, done = [], 0
    for edit in edits:
        pieces += [record.text[done : edit.start], edit.text]
        done = edit.end
    growths = [(start, end, len(text) - end + start) for start, end, text in edits]

    def move(start: int, end: int) -> tuple[int, int]:
        return (
            start + sum(growth for _, last, growth in growths if last <= start),
            end + sum(growth for first, _, growth in growths if first < end),
        )

    return Record(
        "".join(pieces) + record.text[done:],
        [Mention(*move(start, end), label) for start, end, label in record.mentions],
        [move(*bounds) for bounds in record.unknown],
        tuple(Mention(*move(start, end), label) for start, end, label in record.overlapping),
    )


def join_records(first: Record, second: Record) -> Record:
    moved = apply_edits(second, [Edit(0, 0, first.text)])
    return Record(
        moved.text,
        first.mentions + moved.mentions,
        first.unknown + moved.unknown,
        (*first.overlapping, *moved.overlapping),
    )
