"""Cutting raw text into the pieces that BERT and a student read."""

import re
from collections.abc import Iterator

from ...textio.sentences import CLOSERS, SENTENCE_ENDS

_PIECE = 100
_SENTENCE = re.compile(rf".+?(?:[{SENTENCE_ENDS}；]+[{CLOSERS}]*|$)")
_CLAUSES = re.compile(rf".{{1,{_PIECE}}}(?:[，,、 ]|$)|.{{1,{_PIECE}}}")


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
