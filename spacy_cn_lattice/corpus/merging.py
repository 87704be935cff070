"""Several annotations of one text become one record."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..types import Record
from .offsets import Range, RawSpan
from .records import make_record
from .report import Finding
from .source import SourceFile, quote


class Opinion(NamedTuple):
    """One annotator's spans. Those with the same text and the same `task` are merged."""

    source: SourceFile
    line: int | str
    text: str
    spans: Sequence[RawSpan]
    unknown: Sequence[Range]
    task: Hashable = None
    may_be_idle: bool = False  # having no spans may mean that the annotator never saw the text


def merge_opinions(items: Iterable[Record | Opinion]) -> Iterator[Record]:
    """Keep the order. So from the first opinion that may have others on, all wait for the end."""
    held: dict[Hashable, list] = {}
    for number, item in enumerate(items):
        if isinstance(item, Opinion) and item.task is not None:
            held.setdefault((item.task, item.text), []).append(item)
        elif held:
            held[number] = [item]
        else:
            yield _merge([item])
    yield from map(_merge, held.values())


def _merge(group: list) -> Record:
    if isinstance(group[0], Record):
        return group[0]
    opinions: list[Opinion] = [o for o in group if o.spans or not o.may_be_idle] or group
    source, line, text, spans, unknown, *_ = opinions[0]
    if len(group) > 1:
        source.note(Finding.MERGED, line, quote(text))
    if len(opinions) == 1:
        return make_record(source, line, text, spans, unknown)
    votes = [{span[:3] for span in opinion.spans} for opinion in opinions]
    judges = [Record(text, [], sorted(opinion.unknown)).judges for opinion in opinions]
    # What one annotator left unknown is settled by any other who did not.
    unknown = [bounds for bounds in unknown if not any(judge(*bounds) for judge in judges)]
    agreed = []
    for start, end, label in sorted(set().union(*votes)):
        lacking = (j for v, j in zip(votes, judges, strict=True) if (start, end, label) not in v)
        if any(judge(start, end) for judge in lacking):
            message = f"only some annotations have {label} {quote(text[start:end])}"
            source.note(Finding.DISPUTED, line, message)
            unknown.append((start, end))
        else:
            agreed.append(RawSpan(start, end, label, line))
    return make_record(source, line, text, agreed, unknown)
