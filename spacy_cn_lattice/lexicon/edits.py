"""Changes to a lexicon after training, in a small matcher of their own."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .normalize import decode
from .trie import SEPARATOR, Trie


class Edit(NamedTuple):
    """An added word, or with `hides`, a word of the lexicon that no longer matches."""

    labels: tuple[int, ...] = ()
    vector: np.ndarray | None = None
    hides: bool = False

    def with_label(self, label: int | None) -> "Edit":
        """Return this as an added word that suggests one more label."""
        labels = self.labels if label is None else tuple(sorted({*self.labels, label}))
        return Edit(labels, self.vector)


class EditMatch(NamedTuple):
    start: int
    end: int
    edit: Edit


class Edits:
    """Edits by normalised word. `updated` returns a new object and leaves this one as it is, so a
    thread that is tagging needs no lock.
    """

    def __init__(self, words: dict[str, Edit] | None = None, trie: Trie | None = None) -> None:
        self.words = words or {}
        self._trie = trie or Trie.build(_join(self.words), room=2.0)

    def updated(self, changes: Mapping[str, Edit | None]) -> "Edits":
        """Set each word's edit, or with None, delete it."""
        words = self.words.copy()
        for word, edit in changes.items():
            if edit is None:
                words.pop(word, None)
            else:
                words[word] = edit
        # Deleted words stay in the trie until it is full and is built afresh.
        new = {word: edit for word, edit in changes.items() if edit and word not in self.words}
        return Edits(words, self._trie.extend(_join(new)) if new else self._trie)

    def match(self, codes: np.ndarray, offsets: np.ndarray) -> list[EditMatch]:
        if not self.words:
            return []
        starts, ends, _ = self._trie.match(codes, offsets)
        text, get = decode(codes), self.words.get
        return [
            EditMatch(start, end, edit)
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
            if (edit := get(text[start:end]))
        ]


def _join(words: Mapping[str, Edit]) -> str:
    return "".join(word + SEPARATOR for word in words)
