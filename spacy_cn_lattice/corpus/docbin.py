"""spaCy's DocBin: read with any tokens, and written with one for each character."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import cast

import numpy as np
from spacy.attrs import ENT_IOB
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab
from thinc.types import Ints2d

from ..tokenizer import CharTokenizer
from ..types import SPANS_KEY, Record
from .examples import ENT_ATTRS, get_mentions, get_unknown, mark_tokens
from .offsets import RawSpan
from .records import make_record
from .source import SourceFile
from .tags import UnitCheck, space_units


def read(source: SourceFile) -> Iterator[Record]:
    source.announce("spacy")
    check = UnitCheck(source)
    for number, (doc, has_ents) in enumerate(_load(source), 1):
        place = f"Doc {number}"
        if doc.has_unknown_spaces:
            doc = _respace(doc, source.options.join)
        check.add(
            [token.text for token in doc[:20]], place, is_marked=len(doc) == 1 and bool(doc.ents)
        )
        yield _to_record(source, place, doc, has_ents=has_ents)
    check.warn()


def _load(source: SourceFile) -> Iterator[tuple[Doc, bool]]:
    """Yield each Doc, and whether any in the file has `ents`. One for `spancat` has only groups."""
    data = source.path.read_bytes()
    try:
        docbin = DocBin().from_bytes(data)
        is_iob = np.equal(docbin.attrs, ENT_IOB)
        has_ents = any(tokens[:, is_iob].any() for tokens in docbin.tokens)
        yield from ((doc, has_ents) for doc in docbin.get_docs(Vocab()))
    except (ValueError, KeyError, TypeError, IndexError):
        remedy = "Write it again. Or give its `format`."
        raise source.error(None, f"this is not a whole DocBin. {remedy}") from None


def _respace(doc: Doc, join: str) -> Doc:
    """spaCy puts a space after each token of a Doc that was made from tokens alone."""
    words = [token.text for token in doc]
    spaces = list(map(bool, space_units(words, join)))
    respaced = Doc(doc.vocab, words=words, spaces=spaces)
    respaced.from_array(ENT_ATTRS, cast(Ints2d, doc.to_array(ENT_ATTRS)))
    if (group := doc.spans.get(SPANS_KEY)) is not None:
        respaced.spans[SPANS_KEY] = [Span(respaced, s.start, s.end, s.label) for s in group]
    return respaced


def _to_record(source: SourceFile, place: str, doc: Doc, *, has_ents: bool) -> Record:
    ents = get_mentions(doc.ents)
    group = get_mentions(doc.spans.get(SPANS_KEY, []))
    unknown = get_unknown(doc) if len(doc) else []
    if (group or (SPANS_KEY in doc.spans and not has_ents)) and not doc.has_annotation("ENT_IOB"):
        ents, unknown = group, []
    record = make_record(source, place, doc.text, [RawSpan(*ent, place) for ent in ents], unknown)
    # `doc.ents` has settled any overlaps already; the group only carries the losers along.
    names = {m: record.text[m.start : m.end] for m in sorted(set(group) - set(ents)) if m.label}
    losers = tuple(mention for mention, name in names.items() if name and name == name.strip())
    return record._replace(overlapping=losers) if losers else record


def write(records: Iterable[Record], path: Path) -> None:
    """If any spans overlap, give every Doc the group of all its spans, as `spancat` needs.

    Otherwise leave the groups out: they would take longer to save and load than all the rest.
    A wholly unknown text never has one, which would say that it has no entities.
    """
    records = list(records)
    has_groups = any(record.overlapping for record in records)
    vocab, docbin = Vocab(), DocBin(attrs=ENT_ATTRS)
    get_id, no_groups = cache(vocab.strings.add), Doc(vocab).spans.to_bytes()
    # `DocBin.add` would take a Doc, and make nine strings for each of its tokens.
    for record in records:
        text, mentions, unknown, _ = record
        words, spaces, marks, _ = mark_tokens(vocab.strings, text, mentions, unknown)
        tokens = np.empty((len(words), 3), np.uint64)
        tokens[:, 0], tokens[:, 1:] = np.fromiter(map(get_id, words), np.uint64, len(words)), marks
        groups = no_groups
        if has_groups and marks.any():
            doc = CharTokenizer(vocab)(text)
            doc.spans[SPANS_KEY] = list(filter(None, (doc.char_span(*s) for s in record.spans)))
            groups = doc.spans.to_bytes()
        docbin.tokens.append(tokens)
        docbin.spaces.append(np.frombuffer(bytes(spaces), bool)[:, None])
        docbin.span_groups.append(groups)
    docbin.cats, docbin.flags = [{}] * len(records), [{"has_unknown_spaces": False}] * len(records)
    docbin.strings = set(vocab.strings)
    docbin.to_disk(path)
