"""Gold annotation as character offsets, and its conversion to and from Docs."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from operator import add
from typing import Any, NamedTuple, cast

import numpy as np
from spacy.attrs import ENT_IOB, IDX, LENGTH, ORTH, SPACY
from spacy.language import Language
from spacy.strings import StringStore
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab
from thinc.types import Ints2d

from ..errors import InputError
from ..tokenizer import TEXTS, split_chars
from ..types import SPANS_KEY, Mention, split_outermost

ENT_ATTRS: list[Any] = ["ENT_IOB", "ENT_TYPE"]
_MISSING, _INSIDE, _OUTSIDE, _BEGIN = range(4)  # ENT_IOB


def make_example(
    nlp: Language,
    text: str,
    entities: Iterable[tuple[int, int, str]],
    *,
    unknown: Iterable[tuple[int, int]] = (),
) -> Example:
    """Build a training example from character offsets, whatever the pipeline's tokenizer.

    Characters in no entity are outside, except those in an `unknown` range: nothing is assumed
    about them. If entities overlap, the outermost go to `ents`, and all to `spans["sc"]`.
    """
    return Example(nlp.make_doc(text), make_gold_doc(nlp.vocab, text, entities, unknown))


def make_gold_doc(
    vocab: Vocab,
    text: str,
    entities: Iterable[tuple[int, int, str]],
    unknown: Iterable[tuple[int, int]] = (),
) -> Doc:
    """Build an annotated Doc with one token per character, which any entity fits."""
    words, spaces, marks, group = mark_tokens(vocab.strings, text, entities, unknown)
    doc = Doc(vocab, words=words, spaces=spaces).from_array(ENT_ATTRS, cast(Ints2d, marks))
    if group:
        doc.spans[SPANS_KEY] = [Span(doc, *span) for span in group]
    return doc


class GoldTokens(NamedTuple):
    words: list[str]
    spaces: list[bool]
    marks: np.ndarray  # (n_tokens, 2): the ENT_ATTRS
    group: list[Mention]  # every span, counted in tokens, but only if some overlap


def mark_tokens(
    strings: StringStore,
    text: str,
    entities: Iterable[tuple[int, int, str]],
    unknown: Iterable[tuple[int, int]],
) -> GoldTokens:
    """Return all that a gold Doc is made of. A DocBin needs no more, and a Doc is slow to make."""
    words, spaces = split_chars(text)
    starts: Sequence[int] = range(len(text))
    if len(words) < len(text):
        starts = list(accumulate(map(add, map(len, words), spaces), initial=0))
    marks = np.zeros((len(words), 2), np.uint64)
    marks[:, 0] = _OUTSIDE
    for start, end in unknown:
        _check_range(text, (start, end))
        marks[bisect_left(starts, start) : bisect_left(starts, end), 0] = _MISSING
    spans = list(dict.fromkeys(Mention(*entity) for entity in entities))
    for span in spans:
        _check_entity(text, *span)
    is_flat = all(a.end <= b.start for a, b in pairwise(spans))
    outermost, others = (spans, []) if is_flat else split_outermost(spans)
    for start, end, label in outermost:
        first = bisect_left(starts, start)
        marks[first : bisect_left(starts, end)] = _INSIDE, strings.add(label)
        marks[first, 0] = _BEGIN
    group = [
        Mention(bisect_left(starts, start), bisect_left(starts, end), label)
        for start, end, label in (sorted(spans) if others else ())
    ]
    return GoldTokens(words, spaces, marks, group)


def get_text(doc: Doc) -> str:
    """Return `doc.text`, without the Token that it makes for each character."""
    if (text := TEXTS.get(doc)) is not None:
        return text
    strings, (orths, spaces) = doc.vocab.strings, doc.to_array([ORTH, SPACY]).T.tolist()
    words: list = [strings[orth] for orth in orths]
    if any(spaces):
        return "".join(word + " " * space for word, space in zip(words, spaces, strict=True))
    return "".join(words)


def get_mentions(spans: Iterable[Span]) -> list[Mention]:
    return [Mention(span.start_char, span.end_char, span.label_) for span in spans]


def get_unknown(doc: Doc) -> list[tuple[int, int]]:
    """Return the character ranges whose entity annotation is missing."""
    iob, starts, lengths = doc.to_array([ENT_IOB, IDX, LENGTH]).T
    if iob.all():
        return []
    return [(int(starts[i]), int(starts[j - 1] + lengths[j - 1])) for i, j in find_runs(iob == 0)]


def find_runs(flags: np.ndarray) -> list[list[int]]:
    """Return [start, end] for each run of true values."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _check_entity(text: str, start: int, end: int, label: str) -> None:
    _check_range(text, entity := (start, end, label))
    if not label or not isinstance(label, str):
        raise InputError(f"Entity {entity} needs a label, as a non-empty string.")
    if text[start].isspace() or text[end - 1].isspace():
        raise InputError(
            f"Entity {entity}, {text[start:end]!r}, starts or ends with whitespace. Trim its "
            "offsets."
        )


def _check_range(text: str, bounds: tuple) -> None:
    if not 0 <= bounds[0] < bounds[1] <= len(text):
        raise InputError(
            f"{tuple(bounds)} is not a range in a text of {len(text)} characters, {text[:20]!r}. "
            "Offsets count characters from 0, and the end is exclusive."
        )
