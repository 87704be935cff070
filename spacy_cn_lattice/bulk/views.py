"""What is written for a text: its mentions, its entities, or the text masked."""

from collections.abc import Iterator, Sequence
from math import isnan

from ..documents.entities import gather_entities
from ..documents.masking import mask_entities
from ..documents.unwrap import join_wraps
from ..textio.jsonlines import JsonObject
from ..textio.sheets import Figure
from ..textio.texts import BadRecord
from ..types import ScoredMention
from .types import FILE, Job, OutputView, TagSettings

_CONTEXT_CHARS = 20
_COLUMNS = {
    OutputView.MENTIONS: "start end label text score entity kb_id value unit context",
    OutputView.ENTITIES: "name label aliases count kb_id value unit context",
}


def list_columns(settings: TagSettings) -> list[str]:
    """Return the columns that a table has after the input's own."""
    is_masked = settings.view == OutputView.MASKED
    return [settings.text_field] if is_masked else _COLUMNS[settings.view].split()


def make_objects(
    settings: TagSettings, origin: JsonObject, record: JsonObject, mentions: list[ScoredMention]
) -> Sequence[JsonObject]:
    """Return the lines or rows for a record. `origin` has its file and number, where they help."""
    field = settings.text_field
    text, is_bad = record[field], isinstance(record, BadRecord)
    if settings.view == OutputView.MASKED:
        kept = origin | record if not is_bad else origin
        masked = {field: mask_entities(text, gather_entities(text, mentions))}
        error = {"error": record["error"]} if is_bad else {}
        return [{name: kept[name] for name in settings.keep if name in kept} | masked | error]
    if settings.view == OutputView.MENTIONS and not settings.is_table:
        ents = [_describe(text, mention) for mention in mentions]
        if record.get("ents") == ents:  # An output is tagged again, to the same result.
            return [_merge(origin, record, {})]
        is_plain = not origin and "ents" not in record
        return [record | {"ents": ents} if is_plain else _merge(origin, record, {"ents": ents})]
    if is_bad:
        return [origin | {"error": record["error"], "input": record["input"]}]
    others = {name: value for name, value in record.items() if name != field}
    if settings.view == OutputView.MENTIONS:
        parts = sorted(_tabulate_mentions(text, mentions), key=lambda row: row["start"])
    else:
        parts = list(_describe_entities(text, mentions, is_table=settings.is_table))
    return [_merge(origin, others, part, reserved="error") for part in parts]


def describe_refusal(settings: TagSettings, job: Job) -> JsonObject:
    """Return the row that stands for an input which could not be read."""
    is_named = settings.view != OutputView.MASKED or FILE in settings.keep
    return ({FILE: job.name} if is_named else {}) | {"error": "The file could not be read."}


def _merge(
    origin: JsonObject, fields: JsonObject, ours: JsonObject, reserved: str | None = None
) -> JsonObject:
    """A field of the input that has the name of one of ours is kept, as `input_label`."""
    merged = dict(origin)
    for name, value in fields.items():
        if name in origin or name in ours or name == reserved:
            while (name := f"input_{name}") in fields:
                pass
        merged[name] = value
    return merged | ours


def _describe(text: str, mention: ScoredMention) -> JsonObject:
    start, end, label, p, kb_id = mention
    score = None if isnan(p) else round(p, 6)
    ent = {"start": start, "end": end, "label": label, "text": text[start:end], "score": score}
    return ent | {"kb_id": kb_id} if kb_id else ent


def _tabulate_mentions(text: str, mentions: list[ScoredMention]) -> Iterator[JsonObject]:
    for name, _, _, its_mentions, kb_id, value, unit in gather_entities(text, mentions):
        shared = {"entity": name, "kb_id": kb_id, "value": Figure(value), "unit": unit}
        for mention in its_mentions:
            yield _describe(text, mention) | shared | {"context": _quote(text, mention)}


def _describe_entities(
    text: str, mentions: list[ScoredMention], *, is_table: bool
) -> Iterator[JsonObject]:
    for entity in gather_entities(text, mentions):
        fields = entity._asdict()
        if is_table:
            # A reader has no use for the ways in which a name was wrapped.
            forms = dict.fromkeys([entity.name, *map(join_wraps, entity.aliases)])
            fields["aliases"] = "; ".join(list(forms)[1:])
            fields["value"] = Figure(entity.value)
            fields["count"] = len(fields.pop("mentions"))
            fields["context"] = _quote(text, entity.mentions[0])
        else:
            fields["mentions"] = [_describe(text, mention) for mention in entity.mentions]
        yield fields


def _quote(text: str, mention: ScoredMention) -> str:
    around = text[max(mention.start - _CONTEXT_CHARS, 0) : mention.end + _CONTEXT_CHARS]
    return " ".join(around.split())
