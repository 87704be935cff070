"""Which key of a record is its text, and which hold its spans or its tags."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ....errors import InputError
from ...offsets import SLIPS, TOKENS, Passage
from ...source import Options, SourceFile, quote
from ...tags import join_units, parse_tag
from ..rows import split_tags
from .fields import Fields, doubt, get_given, get_hint, keep_best, list_spans
from .items import Item
from .roles import Roles, could_fit, find_roles

# The spans under one key that call their start by one name. Most files have one kind.
Kind = tuple[str, str]
_SAMPLE_SIZE = 200
NOT_A_SPAN = (
    'is not a span. Give [start, end, label], or an object with "start", "end" and "label".'
)


class Schema(NamedTuple):
    text: str
    keys: list[str]  # those that may hold spans
    roles: dict[Kind, Roles]
    tags: str | None = None

    def describe(self) -> list[str]:
        spans = (f"Spans: {key!r}, with {r.describe()}." for (key, _), r in self.roles.items())
        return [" ".join([f"Text: {self.text!r}.", *spans])]

    def get_passage(self, source: SourceFile, item: Item) -> Passage:
        value = item.data.get(self.text, item.data.get("data") if self.text == "text" else None)
        if (passage := _to_passage(value, source.options)) is None:
            shown = "missing" if value is None else quote(value)
            cause = f'the "{self.text}" must be a string, but is {shown}'
            raise source.error(item.line, f"{cause}. Correct it.")
        return passage

    def list_spans(self, item: Item, keys: list[str]) -> Iterator[tuple[Fields, Roles]]:
        for key in keys:
            for fields in list_spans(item.data.get(key)):
                if roles := self.roles.get(_get_kind(key, fields)):
                    yield fields, roles


def _get_kind(key: str, fields: Fields) -> Kind:
    return key, next((start for start in ("start", "start_offset", "0") if start in fields), "")


def _to_passage(value: Any, options: Options) -> Passage | None:
    if isinstance(value, str):
        return Passage(value)
    if not _holds(value, str) and value != []:
        return None
    if options.offsets not in (None, "tokens"):  # They count the tokens' text, and no new space.
        return Passage(options.join.join(value))
    text, starts, ends = join_units(value, options.join)
    return Passage(text, list(zip(starts, ends, strict=True)))


def _holds(value: Any, kind: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, kind) for v in value)


def _may_hold_spans(key: str, value: Any) -> bool:
    is_other = get_hint("other", key) and not get_hint("spans", key) and key != "id"
    if key == "unknown" or is_other:
        return False
    if isinstance(value, list):
        return not value or any(isinstance(v, list | dict) for v in value)
    return isinstance(value, dict)


def make_schema(source: SourceFile, items: Iterable[Item]) -> Schema:
    first: list[Item] = []
    keys: dict[str, None] = {}
    holders: dict[str, None] = {}
    samples: dict[Kind, list[tuple[Item, Fields]]] = defaultdict(list)
    for item in items:
        first += [item] * (len(first) < _SAMPLE_SIZE)
        keys |= dict.fromkeys(item.data)
        # What `tag` and `suggest` keep as input_ents and the like, beside their own, is stale.
        is_ours = "ents" in item.data or "label" in item.data
        for key, value in item.data.items():
            may_hold = _may_hold_spans(key, value) and not (is_ours and key.startswith("input_"))
            if may_hold or key == source.options.keys.get("spans"):
                holders[key] = None
                for fields in list_spans(value):
                    sample = samples[_get_kind(key, fields)]
                    sample += [(item, fields)] * (len(sample) < _SAMPLE_SIZE)
    if not first:
        return Schema("text", [], {})
    line, texts = first[0].line, _list_texts(source, first, list(keys))
    tags = get_given(source, line, "tags", keys)
    given = get_given(source, line, "spans", keys)
    named = [given] if given else [key for key in holders if get_hint("spans", key)]
    # An object that only wraps a list of spans is not one itself.
    named = [key for key in named if not any(other.startswith(f"{key}.") for other in named)]
    if not tags and not given and not any(key in named for key, _ in samples):
        tags = _find_tags(source, first, list(keys), texts)
    if tags:
        return Schema(_find_tokens(source, first, texts, tags), [], {}, tags)
    if named and not any(key in named for key, _ in samples):
        # A list called `labels` may be empty beside spans that have a name of their own.
        named += [key for key, kind in samples if kind and key not in named and not given]
    samples = {kind: s for kind, s in samples.items() if not named or kind[0] in named}
    if not named and not samples:
        _refuse(source, first, list(keys))
    schemas, errors = [], []
    for text in texts:
        try:
            schemas.append(_add_roles(source, Schema(text, named, {}), samples))
        except InputError as error:
            errors.append(error)
    if not schemas:
        raise errors[0]
    return _choose_schema(source, first, schemas)


def _list_texts(source: SourceFile, items: list[Item], keys: list[str]) -> list[str]:
    """Return the keys that could be the text, the likeliest first."""
    if given := get_given(source, items[0].line, "text", keys):
        return [given]
    strings = [key for key in keys if any(isinstance(i.data.get(key), str) for i in items)]
    texts = [
        key
        for key in keys
        if (key in strings or any(_holds(item.data.get(key), str) for item in items))
        and (get_hint("text", key) or not any(get_hint(role, key) for role in ("other", "spans")))
    ]
    # A key called `id` or `label` is the text only if the spans' own texts prove it.
    texts = texts or [key for key in strings if _has_names(items, key)]
    if not texts and "text" not in keys:
        raise doubt(source, items[0].line, "no key holds a text", "text", keys)
    return sorted(texts, key=lambda key: -get_hint("text", key))[:20] or ["text"]


def _has_names(items: list[Item], key: str) -> bool:
    return any(
        isinstance(value, str) and len(value) > 1 and value in str(item.data.get(key))
        for item in items
        for spans in item.data.values()
        for fields in list_spans(spans)
        for value in fields.values()
    )


def _refuse(source: SourceFile, items: list[Item], keys: list[str]) -> None:
    for item in items:
        for key, value in item.data.items():
            if get_hint("spans", key) and _holds(value, str):
                raise source.error(item.line, f"{quote(value[0])} {NOT_A_SPAN}")
    raise doubt(source, items[0].line, "there are no spans or tags", "spans", keys)


def _add_roles(
    source: SourceFile, schema: Schema, samples: dict[Kind, list[tuple[Item, Fields]]]
) -> Schema:
    """A list that cannot be read is passed over only if it has no offsets, and another is read."""
    errors = []
    for kind, sample in samples.items():
        passages = [(schema.get_passage(source, item), fields) for item, fields in sample]
        try:
            schema.roles[kind] = find_roles(source, sample[0][0].line, passages)
        except InputError as error:
            if schema.keys and kind[1]:
                raise
            errors.append((kind[0], error))
    # An object's keys are either labels, or names for the lists that it only wraps.
    dropped = set()
    for (inner, start), roles in schema.roles.items():
        outer = inner.rpartition(".")[0]
        rival = schema.roles.get((outer, start))
        dropped.add(inner if rival and rival.proof > roles.proof else outer)
    schema = schema._replace(roles={k: r for k, r in schema.roles.items() if k[0] not in dropped})
    keys = list(dict.fromkeys(key for key, _ in schema.roles))
    for key, cause in errors:
        if key in keys or not keys:
            raise cause
    return schema._replace(keys=[k for k in schema.keys or keys if k not in dict(errors)])


def _choose_schema(source: SourceFile, items: list[Item], schemas: list[Schema]) -> Schema:
    """The text holds the spans' own texts, or else their offsets, or else has the name for it."""

    def rank(schema: Schema) -> tuple[Any, ...]:
        fits = []
        for item in items:
            passage = _to_passage(item.data.get(schema.text), source.options) or Passage("")
            for fields, roles in schema.list_spans(item, schema.keys):
                fits.append(bool(passage.text) and could_fit(passage, fields, roles))
        proof = max((roles.proof for roles in schema.roles.values()), default=0)
        is_proven = proof >= 0.5 and 2 * sum(fits) >= len(fits)
        share = is_proven and round(sum(fits) / max(len(fits), 1), 1)
        is_usual = all(roles.unit in (*SLIPS, TOKENS) for roles in schema.roles.values())
        return share, is_usual, get_hint("text", schema.text), all(fits)

    ranks = [rank(schema) for schema in schemas]
    best = [schema for schema, found in zip(schemas, ranks, strict=True) if found == max(ranks)]
    for item in items:
        if len({repr(item.data.get(schema.text)) for schema in best}) > 1:
            keys = [schema.text for schema in best]
            raise doubt(source, item.line, "cannot tell which key is the text", "text", keys)
    return best[0]


def _read_tags(value: Any) -> list:
    return split_tags(value) if isinstance(value, str) else value if isinstance(value, list) else []


def _find_tags(source: SourceFile, items: list[Item], keys: list[str], texts: list[str]) -> Any:
    def holds_tags(key: str) -> bool:
        tags = [tag for item in items for tag in _read_tags(item.data.get(key))]
        if _holds(tags, int):
            pairs = ([i.data.get(key), i.data.get(text)] for i in items for text in texts)
            lengths = ({len(v) if isinstance(v, str | list) else -1 for v in p} for p in pairs)
            return bool(get_hint("tags", key)) or any(len(pair) == 1 for pair in lengths)
        n_tags = sum(isinstance(tag, str) and tag != "0" and bool(parse_tag(tag)) for tag in tags)
        return 2 * n_tags > len(tags)

    found = keep_best("tags", filter(holds_tags, keys))
    if len(found) > 1:
        raise doubt(source, items[0].line, "cannot tell which key holds the tags", "tags", found)
    return found[0] if found else None


def _find_tokens(source: SourceFile, items: list[Item], texts: list[str], tags: str) -> str:
    def count_fits(key: str) -> int:
        pairs = [(item.data.get(key), len(_read_tags(item.data.get(tags)))) for item in items]
        return sum(
            n in (len(text), len(text.split()) if isinstance(text, str) else -1)
            for text, n in pairs
            if isinstance(text, str | list)
        )

    counts = {key: count_fits(key) for key in texts if key != tags}
    found = keep_best("text", [key for key in counts if counts[key] == max(counts.values())])
    if len(found) != 1:
        keys = found or list(items[0].data)
        raise doubt(source, items[0].line, "cannot tell which key is the text", "text", keys)
    return found[0]
