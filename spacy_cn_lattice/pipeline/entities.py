"""The things that a Doc, or a text with its mentions, speaks of."""

from collections.abc import Iterable, Mapping
from operator import index
from typing import Any

from spacy.tokens import Doc, Span

from ..documents.entities import Entity, gather_entities
from ..errors import InputError
from ..types import SPANS_KEY, UNSCORED, ScoredMention
from .runner import read_mentions


def list_entities(text: Doc | str, mentions: Iterable[Any] | None = None) -> list[Entity]:
    """Return each thing once, with its mentions, its other forms and its value.

    A Doc gives its `ents`, and the nested ones in `spans["sc"]`. A string needs `mentions`: what
    `find_mentions` or `tag` gives for it, Spans, or (start, end, label) in characters.
    """
    if not isinstance(text, Doc | str):
        raise InputError(f"Give `text` a Doc or a string, not a {type(text).__name__}.")
    string = text if isinstance(text, str) else text.text
    if mentions is not None:
        return gather_entities(string, [_as_mention(item, len(string)) for item in mentions])
    if isinstance(text, str):
        raise InputError("A string has no entities yet. Give `nlp(text)`, or also its `mentions`.")
    return gather_entities(string, read_mentions(text, string, [SPANS_KEY, None]))


def _as_mention(item: Any, n_chars: int) -> ScoredMention:
    fields: list[Any]
    try:
        if isinstance(item, Span):
            fields = [item.start_char, item.end_char, item.label_, None, item.kb_id_]
        elif isinstance(item, Mapping):
            fields = [item.get(name) for name in ScoredMention._fields]
        else:
            fields = [*item, *[None] * (5 - len(item))]
        start, end, label, score, kb_id = fields
        if 0 <= start < end <= n_chars and isinstance(label, str):
            score = UNSCORED if score is None else float(score)
            return ScoredMention(index(start), index(end), label, score, str(kb_id or ""))
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"{item!r} in `mentions` is not (start, end, label) within the text's {n_chars:,} "
        "characters. Give this text's mentions, with offsets in characters."
    )
