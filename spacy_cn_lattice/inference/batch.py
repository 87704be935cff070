"""A batch of texts as flat arrays, with what the characters themselves allow a mention to do."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..lexicon.normalize import encode
from ..types import ANY_ROLE, MAY_GO_ON

_BATCH_CHARS, _BATCH_TEXTS = 16_000, 256
_LINE_BREAKS = "\n\r\v\f\x1c\x1d\x1e\x85\u2028\u2029"
_ZERO_WIDTH = [0xAD, 0x180E, *range(0x200B, 0x2010), *range(0x202A, 0x202F), 0xFEFF]
_ZERO_WIDTH += range(0x2060, 0x206A)

# By code point; the last entry stands for all beyond it.
_ROLES = np.full(0x10000, ANY_ROLE, np.uint8)
_ROLES[[code for code in range(0x3001) if chr(code).isspace()] + _ZERO_WIDTH] = MAY_GO_ON
_ROLES[encode(_LINE_BREAKS)] = 0


class Batch(NamedTuple):
    codes: np.ndarray  # (n_chars,) the code points of all the texts
    roles: np.ndarray  # (n_chars,) as `types` defines them
    text_offsets: np.ndarray  # (n_texts + 1,)
    offsets: np.ndarray  # (n_sequences + 1,); a line or a line break each, and none is empty


def join_texts(texts: Sequence[str]) -> Batch:
    codes = encode("".join(texts))
    roles = _ROLES.take(codes, mode="clip")
    text_offsets = np.array([0, *accumulate(map(len, texts))])
    if np.count_nonzero(roles) == len(roles) and all(texts):
        return Batch(codes, roles, text_offsets, text_offsets)
    is_offset = np.zeros(len(codes) + 1, bool)
    is_offset[1:] = is_break = roles == 0
    is_offset[:-1] |= is_break
    is_offset[text_offsets] = True
    return Batch(codes, roles, text_offsets, is_offset.nonzero()[0])


def stream_batches(texts: Iterable[str]) -> Iterator[Batch]:
    """Join the texts a few at a time, reading no further than the batch in hand."""
    held: list[str] = []
    n_chars = 0
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            yield join_texts(held)
            raise InputError(f"Text {number} is a {type(text).__name__}. Pass strings.")
        held.append(text)
        n_chars += len(text)
        if n_chars >= _BATCH_CHARS or len(held) == _BATCH_TEXTS:
            yield join_texts(held)
            held, n_chars = [], 0
    yield join_texts(held)


def fits(batch: Batch, mentions: np.ndarray) -> np.ndarray:
    """Tell for each (start, end, label) row whether its characters' roles allow it."""
    starts, ends = mentions[:, 0], mentions[:, 1]
    n_breaks = np.append(0, np.cumsum(batch.roles == 0))
    has_edges = (batch.roles[starts] == ANY_ROLE) & (batch.roles[ends - 1] == ANY_ROLE)
    return has_edges & (n_breaks[starts] == n_breaks[ends])
