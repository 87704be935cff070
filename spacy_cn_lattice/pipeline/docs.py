"""Between Docs and character offsets: what a Doc allows, and writing mentions to it."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np
from spacy.attrs import ENT_IOB, ENT_KB_ID, ENT_TYPE, IDX, LENGTH, SENT_START
from spacy.tokens import Doc, Span, SpanGroup

from ..corpus.examples import get_mentions, get_text
from ..errors import InputError
from ..inference.batch import Batch, join_texts
from ..types import ANY_ROLE, MAY_END, MAY_GO_ON, MAY_START, Mention, ScoredMention, split_outermost

_INSIDE, _OUTSIDE, _BEGIN = 1, 2, 3
_COLUMNS = [IDX, LENGTH, SENT_START, ENT_IOB, ENT_TYPE]


def count_chars(doc: Doc) -> int:
    """Count up to the last token's end. If that is `len(doc)`, each token is one character."""
    return (last := doc[-1]).idx + len(last) if len(doc) else 0


def read_docs(docs: Sequence[Doc], *, fit_tokens: bool, keep_ents: bool) -> Batch:
    """Narrow each character's roles by the Docs' tokens, sentences and entities."""
    batch = join_texts([*map(get_text, docs)])
    if not len(roles := batch.roles):
        return batch
    if sum(map(len, docs)) == len(roles):
        marks = _read_tokens(docs, [SENT_START, ENT_IOB])
        if not np.count_nonzero(marks.ravel()[1:]):
            return batch
        if not np.count_nonzero(marks[:, 1]):
            # Each token is a character, and none is in an entity: only the sentences matter.
            _stop_before(batch, (marks[:, 0] == 1).nonzero()[0])
            return batch
    starts, lengths, sent_starts, iob, labels = _read_tokens(docs, _COLUMNS).view(np.int64).T
    starts = starts + batch.text_offsets[:-1].repeat([len(doc) for doc in docs])
    ends = starts + lengths
    taken = _find_taken_tokens(iob, labels, keep_ents)
    _stop_before(batch, np.append(starts[sent_starts == 1], starts[taken]))
    if fit_tokens:
        allowed = np.full_like(roles, MAY_GO_ON)
        allowed[starts] |= MAY_START
        allowed[ends - 1] |= MAY_END
        roles &= allowed
    for i in taken:
        roles[starts[i] : ends[i]] = 0
    return batch


def _read_tokens(docs: Sequence[Doc], attrs: list) -> np.ndarray:
    arrays = [doc.to_array(attrs) for doc in docs]
    return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]


def _stop_before(batch: Batch, places: np.ndarray) -> None:
    """Let no mention go on into these characters, even if the white space before is skipped."""
    # Before the first character comes the batch's last, where nothing can go on anyway.
    roles, before = batch.roles, places - 1
    if len(spaced := places[(roles[before] & MAY_START) == 0]):
        visible = np.append(-1, np.flatnonzero(roles & MAY_START))
        last = visible[visible.searchsorted(spaced) - 1]
        firsts = batch.text_offsets[batch.text_offsets.searchsorted(spaced, "right") - 1]
        before = np.append(before, last[last >= firsts])
    roles[before] &= ANY_ROLE ^ MAY_GO_ON


def find_taken(doc: Doc, *, keep_ents: bool) -> np.ndarray:
    """Tell for each character whether it is in a blocked token, or in an entity that stays."""
    starts, lengths, _, iob, labels = doc.to_array(_COLUMNS).view(np.int64).T
    taken = np.zeros(count_chars(doc), bool)
    for i in _find_taken_tokens(iob, labels, keep_ents):
        taken[starts[i] : starts[i] + lengths[i]] = True
    return taken


def _find_taken_tokens(iob: np.ndarray, labels: np.ndarray, keep_ents: bool) -> np.ndarray:
    # spaCy marks a blocked token as the beginning of an entity with no label.
    is_taken = (iob == _BEGIN) | (iob == _INSIDE)
    if not keep_ents:
        is_taken &= labels == 0
    return is_taken.nonzero()[0]


def read_group(doc: Doc, key: str, reader: str) -> dict[Mention, float]:
    """Return a span group's labelled mentions with their scores, which are 1 if it has none."""
    if key not in doc.spans:
        raise InputError(
            f"{reader} reads the span group {key!r}, but the Doc has only {list(doc.spans)}. Put a "
            "component that writes it earlier in the pipeline, or correct spans_keys."
        )
    group = doc.spans[key]
    scores = group.attrs.get("scores", [1.0] * len(group))
    if len(scores) != len(group):
        raise InputError(
            f"The span group {key!r} has {len(group)} spans but {len(scores)} scores. Whatever "
            'changes a group must change its attrs["scores"] too.'
        )
    # Of a repeated mention's scores, the highest comes last and stays.
    pairs = sorted(zip(get_mentions(group), map(float, scores), strict=True))
    return {mention: score for mention, score in pairs if mention.label and mention[0] < mention[1]}


def read_kb_ids(doc: Doc, keys: Sequence[str]) -> dict[Mention, str]:
    """Return the ids in some span groups. If they differ, the first group's stays."""
    spans = [span for key in reversed(keys) for span in doc.spans[key] if span.kb_id]
    return dict(zip(get_mentions(spans), [span.kb_id_ for span in spans], strict=True))


def register_score() -> None:
    # Another package may have a `score` already. A plain one serves for the entities, and stays.
    if not Span.has_extension("score"):
        Span.set_extension("score", getter=_get_score, setter=_set_score)


def _get_score(span: Span) -> object:
    return span.doc.user_data.get(_find_score_key(span))


def _set_score(span: Span, score: object) -> None:
    span.doc.user_data[_find_score_key(span)] = score


def _find_score_key(span: Span) -> Any:
    """A group's spans may share their offsets, so theirs is by label. An entity has its own."""
    bounds, scores = (span.start_char, span.end_char), span.doc.user_data
    plain, labelled = _get_score_key(*bounds), _get_score_key(*bounds, f"score:{span.label_}")
    is_entity = plain in scores and span[0].ent_type == span.label
    return labelled if labelled in scores and not is_entity else plain


def write_ents(doc: Doc, mentions: Sequence[ScoredMention], *, overwrite: bool) -> None:
    if doc.has_annotation(ENT_IOB):
        spans = _make_spans(doc, mentions)
        blocked = [doc[t.i : t.i + 1] for t in doc if t.ent_iob == _BEGIN and not t.ent_type]
        if overwrite:
            _clear_ents(doc, doc.ents)
        else:
            spans += doc.ents
        doc.set_ents(spans, blocked=blocked)
    elif count_chars(doc) == len(doc):
        _write_char_ents(doc, mentions)
    else:
        doc.set_ents(_make_spans(doc, mentions))
    for start, end, _, score, _ in mentions:
        doc.user_data[_get_score_key(start, end)] = score


def write_outermost(doc: Doc, mentions: Sequence[ScoredMention], *, overwrite: bool) -> None:
    """Write the outermost of the mentions that overlap no entity which stays."""
    if doc.has_annotation(ENT_IOB):
        taken = find_taken(doc, keep_ents=not overwrite)
        mentions = [mention for mention in mentions if not taken[mention.start : mention.end].any()]
    likeliest_first = sorted(mentions, key=lambda mention: -mention.score)
    write_ents(doc, split_outermost(likeliest_first)[0], overwrite=overwrite)


def _write_char_ents(doc: Doc, mentions: Sequence[ScoredMention]) -> None:
    """Where offsets are token numbers, all the tags go in at once, with no Span or Token."""
    columns, add, n_columns = np.zeros((3, len(doc)), np.uint64), doc.vocab.strings.add, 1
    iob, labels = columns[0], columns[1]
    iob.fill(_OUTSIDE)
    for start, end, label, _, kb_id in mentions:
        iob[start:end], iob[start], labels[start:end] = _INSIDE, _BEGIN, add(label)
        n_columns = max(n_columns, 3 if kb_id else 2)
        if kb_id:
            columns[2, start:end] = add(kb_id)
    attrs = [ENT_IOB, ENT_TYPE, ENT_KB_ID][:n_columns]
    doc.from_array(attrs, columns[:n_columns].T)  # type: ignore[arg-type]


def replace_ents(doc: Doc, dropped: Container[Mention], added: Sequence[ScoredMention]) -> None:
    """The other entities stay as they are, with their ids and scores."""
    ents = doc.ents
    old = [ent for ent, mention in zip(ents, get_mentions(ents), strict=True) if mention in dropped]
    _clear_ents(doc, old)
    doc.set_ents([], outside=old, default="unmodified")
    doc.set_ents(_make_spans(doc, added), default="unmodified")
    for start, end, _, score, _ in added:
        doc.user_data[_get_score_key(start, end)] = score


def read_score(doc: Doc, mention: Mention) -> object:
    return doc.user_data.get(_get_score_key(mention.start, mention.end))


def write_group(doc: Doc, key: str, mentions: Sequence[ScoredMention]) -> None:
    scores = np.array([mention.score for mention in mentions], np.float32)
    doc.spans[key] = SpanGroup(doc, name=key, spans=_make_spans(doc, mentions))
    doc.spans[key].attrs["scores"] = scores
    for start, end, label, score, _ in mentions:
        doc.user_data[_get_score_key(start, end, f"score:{label}")] = score


def _get_score_key(start: int, end: int, name: str = "score") -> Any:
    """Where `span._.score` is kept. Writing there directly is much quicker than through `_`."""
    return "._.", name, start, end


def _clear_ents(doc: Doc, ents: Sequence[Span]) -> None:
    """Remove what `set_ents` would leave behind on the tokens of a replaced entity."""
    for ent in ents:
        doc.user_data.pop(_get_score_key(ent.start_char, ent.end_char), None)
        for token in ent:
            token.ent_id = token.ent_kb_id = 0


def _make_spans(doc: Doc, mentions: Sequence[ScoredMention]) -> list[Span]:
    spans = []
    for start, end, label, _, kb_id in mentions:
        span = doc.char_span(start, end, label, kb_id)
        if span is None:
            raise ValueError(f"Characters {start} to {end} do not lie on the Doc's tokens.")
        spans.append(span)
    return spans
