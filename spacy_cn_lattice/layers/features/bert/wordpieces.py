"""A text as overlapping windows of wordpieces, one for each character."""

import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

# Chinese BERT's vocabulary lacks these.
_PLAIN_FORMS = str.maketrans("“”‘’—―…", "\"\"''--.")
_SPACE = "[unused1]"


class Windows(NamedTuple):
    ids: np.ndarray  # (n_windows, length), each between [CLS] and [SEP]
    char_rows: np.ndarray  # (n_chars,) where in `ids.flat` each character has most context


def find_ids(tokenizer: Any, chars: Iterable[str]) -> dict[str, int]:
    """Give each character its own wordpiece, or that of its plain lower-case form, or [UNK]."""
    ids = {}
    for char in chars:
        plain = unicodedata.normalize("NFKC", char.translate(_PLAIN_FORMS)).lower()
        found = [i for form in (char, plain) for i in _encode(tokenizer, form)[-1:]]
        if char.isspace():
            found.append(tokenizer.convert_tokens_to_ids(_SPACE))
        unknown = tokenizer.unk_token_id
        ids[char] = next((i for i in found if i not in (unknown, None)), unknown)
    return ids


def _encode(tokenizer: Any, text: str) -> list[int]:
    return tokenizer.encode(text.encode(errors="ignore").decode(), add_special_tokens=False)


def cut_windows(ids: np.ndarray, size: int, first_id: int, last_id: int) -> Windows:
    """Windows are equally long, and overlap by at least a quarter."""
    size = min(size, len(ids))
    n_windows = 1 + -(-(len(ids) - size) // max(1, size * 3 // 4))
    starts = np.linspace(0, len(ids) - size, n_windows).round().astype(np.int64)
    framed = np.pad(ids[starts[:, None] + np.arange(size)], ((0, 0), (1, 1)))
    framed[:, 0], framed[:, -1] = first_id, last_id
    chars = np.arange(len(ids))
    owners = ((starts[:-1] + size + starts[1:]) // 2).searchsorted(chars, "right")
    return Windows(framed, owners * (size + 2) + 1 + chars - starts[owners])
