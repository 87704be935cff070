"""Pieces of text, and what a teacher says of them. A cache holds one lesson in each file."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...lexicon.normalize import decode, encode
from ...textio.files import replacing
from ...textio.sentences import CLOSERS, SENTENCE_ENDS

LESSON_SIZE = 100_000  # characters
STATE_STEPS = 24  # for each standard deviation
TAG_STEPS = 255
_PIECE = 100
_SENTENCE = re.compile(rf".+?(?:[{SENTENCE_ENDS}；]+[{CLOSERS}]*|$)")
_CLAUSES = re.compile(rf".{{1,{_PIECE}}}(?:[，,、 ]|$)|.{{1,{_PIECE}}}")


class TextLesson(NamedTuple):
    texts: list[str]
    states: np.ndarray  # (n_chars, n_components) int8: the main components of BERT's states
    tags: np.ndarray  # (n_chars, n_tags) uint8: a general tagger's probabilities

    @classmethod
    def quantize(cls, texts: list[str], states: np.ndarray, tags: np.ndarray) -> "TextLesson":
        rounded = np.rint(states * STATE_STEPS).clip(-127, 127).astype(np.int8)
        return cls(texts, rounded, np.rint(tags * TAG_STEPS).astype(np.uint8))

    @classmethod
    def read(cls, path: Path) -> "TextLesson":
        with np.load(path) as file:
            return cls(read_lesson_texts(path), file["states"], file["tags"])

    def write(self, path: Path) -> None:
        codes = encode("\n".join(self.texts))
        with replacing(path) as scratch, scratch.open("wb") as file:
            np.savez(file, codes=codes, states=self.states, tags=self.tags)


def read_lesson_texts(path: Path) -> list[str]:
    with np.load(path) as file:
        return decode(file["codes"]).split("\n")


def cut_line(line: str) -> Iterator[str]:
    """Yield pieces of about 100 characters, made of whole sentences where those are short."""
    for paragraph in line.splitlines():
        piece = ""
        for sentence in _SENTENCE.findall(paragraph):
            for part in [sentence] if len(sentence) <= 2 * _PIECE else _CLAUSES.findall(sentence):
                if piece and len(piece) + len(part) > _PIECE:
                    yield piece.strip()
                    piece = ""
                piece += part
        yield piece.strip()
