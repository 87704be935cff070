"""Splitting the tokens that mentions cut."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from spacy.attrs import ENT_ID, ENT_IOB, ENT_KB_ID, ENT_TYPE, IDX, LENGTH, MORPH, POS, TAG
from spacy.tokens import Doc, Span

from ..errors import InputError
from .docs import count_chars

# Each split makes spaCy pass over the whole Doc, so the time is quadratic in its length.
MAX_SPLIT_LENGTH = 100_000
_INHERITED = [ENT_IOB, ENT_TYPE, ENT_ID, ENT_KB_ID, TAG, POS, MORPH]


def check_splittable(doc: Doc) -> None:
    length = count_chars(doc)
    if length > MAX_SPLIT_LENGTH and any(len(token) > 1 and not token.is_space for token in doc):
        raise InputError(
            f'boundaries = "split" takes a Doc of up to {MAX_SPLIT_LENGTH:,} characters, and this '
            f'one has {length:,}. Pass it a paragraph at a time, or use boundaries = "tokens".'
        )


def split_tokens(doc: Doc, offsets: Iterable[int]) -> None:
    """Make each character offset a token boundary."""
    # With as many tokens as characters, there is nothing to cut.
    if count_chars(doc) == len(doc):
        return
    starts, lengths = doc.to_array([IDX, LENGTH]).astype(np.int64).T
    cuts: dict[int, list[int]] = defaultdict(list)
    for offset in sorted(set(offsets)):
        i = int(starts.searchsorted(offset, "right")) - 1
        if 0 < offset - starts[i] < lengths[i]:
            cuts[i].append(int(offset - starts[i]))
    if not cuts:
        return

    n_parts = np.ones(len(doc), np.int64)
    n_parts[list(cuts)] += [len(inner) for inner in cuts.values()]
    moved = np.append(0, n_parts.cumsum())
    inherited = doc.to_array(_INHERITED).repeat(n_parts, axis=0)
    groups = {key: list(group) for key, group in doc.spans.items()}
    is_parsed, has_lemmas = doc.has_annotation("DEP"), doc.has_annotation("LEMMA")
    sent_starts = {token.is_sent_start for token in doc[1:]}

    with doc.retokenize() as retokenizer:
        for i, inner in cuts.items():
            token = doc[i]
            parts = [token.text[start:end] for start, end in pairwise([0, *inner, len(token)])]
            heads: list = [(token, k) for k in range(len(parts))]
            attrs: dict = {"LEMMA": parts if has_lemmas else [""] * len(parts)}
            if is_parsed:
                heads = [(token, 0)] * len(parts)
                heads[0] = heads[0] if token.head == token else token.head
                attrs["DEP"] = [token.dep_] + ["dep"] * len(inner)
            retokenizer.split(token, parts, heads, attrs)

    # The retokenizer leaves on each new token the annotation of whichever token had its place.
    for i in cuts:
        for k in range(moved[i] + 1, moved[i + 1]):
            if inherited[k, 0] == 3 and inherited[k, 1]:
                inherited[k, 0] = 1
            if not is_parsed:
                doc[k].is_sent_start = False if sent_starts - {None} else None
    doc.from_array(_INHERITED, inherited)  # type: ignore[arg-type]
    # It also leaves span groups on their old token indices.
    for key, spans in groups.items():
        for k, old in enumerate(spans):
            ids = {"label": old.label, "kb_id": old.kb_id, "span_id": old.id}
            doc.spans[key][k] = Span(doc, moved[old.start], moved[old.end], **ids)
