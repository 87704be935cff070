"""Gold annotation as character offsets, and its conversion to and from Docs."""

from collections.abc import Iterable

import numpy as np
from spacy.attrs import ENT_IOB, IDX, LENGTH, ORTH, SPACY
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.vocab import Vocab

from ..errors import InputError
from ..tokenizer import CharTokenizer
from ..types import SPANS_KEY, Mention, split_outermost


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
    doc = CharTokenizer(vocab)(text)
    mentions = list(dict.fromkeys(Mention(*entity) for entity in entities))
    for mention in mentions:
        _check_range(text, mention)
        if not mention.label or not isinstance(mention.label, str):
            raise InputError(f"Entity {tuple(mention)} needs a label, as a non-empty string.")
        if text[mention.start].isspace() or text[mention.end - 1].isspace():
            raise InputError(
                f"Entity {tuple(mention)}, {text[mention.start : mention.end]!r}, starts or ends "
                "with whitespace. Trim its offsets."
            )

    starts = doc.to_array(IDX).astype(np.int64)
    is_missing = np.zeros(len(doc), dtype=bool)
    for bounds in unknown:
        _check_range(text, bounds)
        is_missing[slice(*starts.searchsorted(bounds))] = True
    bounds = starts.searchsorted([mention[:2] for mention in mentions]).tolist()
    spans = {m: Span(doc, i, j, m.label) for m, (i, j) in zip(mentions, bounds, strict=True)}
    outermost, others = split_outermost(mentions)
    ents = [spans[mention] for mention in outermost]
    for ent in ents:
        is_missing[ent.start : ent.end] = False
    if others:
        doc.spans[SPANS_KEY] = [spans[mention] for mention in sorted(mentions)]
    doc.set_ents(ents, missing=[doc[start:end] for start, end in find_runs(is_missing)])
    return doc


def get_text(doc: Doc) -> str:
    """Return `doc.text`, without the Token that it makes for each character."""
    return spell(doc, doc.to_array([ORTH, SPACY]))


def spell(doc: Doc, tokens: np.ndarray) -> str:
    """Return the text of a Doc's (ORTH, SPACY) rows."""
    strings, (orths, spaces) = doc.vocab.strings, tokens.T.tolist()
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


def _check_range(text: str, bounds: tuple) -> None:
    if not 0 <= bounds[0] < bounds[1] <= len(text):
        raise InputError(
            f"{tuple(bounds)} is not a range in a text of {len(text)} characters, {text[:20]!r}. "
            "Offsets count characters from 0, and the end is exclusive."
        )
