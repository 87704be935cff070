"""spaCy's DocBin, with any tokens."""

from collections.abc import Iterator
from typing import Any, cast

from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab
from thinc.types import Ints2d

from ...types import SPANS_KEY, Record
from ..examples import get_mentions, get_unknown
from ..offsets import RawSpan
from ..records import make_record
from ..source import SourceFile
from ..tags import UnitCheck

ENT_ATTRS: list[Any] = ["ENT_IOB", "ENT_TYPE"]


def is_docbin(source: SourceFile) -> bool:
    with source.path.open("rb") as file:
        start = file.read(2)
    return start == b"x\x9c" or (bool(start) and source.path.name.lower().endswith(".spacy"))


def read(source: SourceFile) -> Iterator[Record]:
    source.announce("spacy")
    check = UnitCheck(source)
    joined = False
    for number, doc in enumerate(_load(source), 1):
        place = f"Doc {number}"
        if doc.has_unknown_spaces:
            doc, joined = _respace(doc, source.options.join), True
        check.add([token.text for token in doc[:20]], place)
        yield _to_record(source, place, doc)
    check.warn(joined=joined)


def _load(source: SourceFile) -> Iterator[Doc]:
    data = source.path.read_bytes()
    try:
        yield from DocBin().from_bytes(data).get_docs(Vocab())
    except (ValueError, KeyError, TypeError, IndexError):
        remedy = "Write it again. Or give its `format`."
        raise source.error(None, f"this is not a whole DocBin. {remedy}") from None


def _respace(doc: Doc, join: str) -> Doc:
    """spaCy puts a space after each token of a Doc that was made from tokens alone."""
    words = [token.text for token in doc]
    spaces = [bool(join) and i < len(doc) - 1 for i in range(len(doc))]
    respaced = Doc(doc.vocab, words=words, spaces=spaces)
    respaced.from_array(ENT_ATTRS, cast(Ints2d, doc.to_array(ENT_ATTRS)))
    group = doc.spans.get(SPANS_KEY, [])
    respaced.spans[SPANS_KEY] = [Span(respaced, s.start, s.end, s.label) for s in group]
    return respaced


def _to_record(source: SourceFile, place: str, doc: Doc) -> Record:
    ents = get_mentions(doc.ents)
    group = get_mentions(doc.spans.get(SPANS_KEY, []))
    unknown = get_unknown(doc) if len(doc) else []
    if group and not doc.has_annotation("ENT_IOB"):
        ents, unknown = group, []
    record = make_record(source, place, doc.text, [RawSpan(*ent, place) for ent in ents], unknown)
    # `doc.ents` has settled any overlaps already; the group only carries the losers along.
    names = {m: record.text[m.start : m.end] for m in sorted(set(group) - set(ents)) if m.label}
    losers = tuple(mention for mention, name in names.items() if name and name == name.strip())
    return record._replace(overlapping=losers) if losers else record
