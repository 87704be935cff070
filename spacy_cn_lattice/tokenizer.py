"""One token per character, as spaCy's char segmenter gives, in linear time."""

import codecs
import re
from collections.abc import Callable
from weakref import WeakKeyDictionary

import numpy as np
from spacy.language import Language
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.util import DummyTokenizer, registry
from spacy.vocab import Vocab

_WHITESPACE = re.compile(r"(\s+)")
# The hash of each character that was seen, by code point. Looking it up here is several times as
# quick as spaCy's hashing. The last entry stands for all beyond it, and stays 0.
_ORTHS = np.zeros(0x10000, np.uint64)
# The texts of the Docs that were made here. A Doc's text never changes, but is slow to read.
TEXTS: WeakKeyDictionary[Doc, str] = WeakKeyDictionary()


def split_chars(text: str) -> tuple[list[str], list[bool]]:
    """Return a Doc's words and spaces.

    One space after a character belongs to that character; the rest of a run of whitespace is a
    token.
    """
    words: list[str] = []
    spaces: list[bool] = []
    for i, run in enumerate(_WHITESPACE.split(text)):
        if i % 2 == 0:
            words += run
            spaces += [False] * len(run)
            continue
        if words and run[0] == " ":
            spaces[-1] = True
            run = run[1:]
        if run:
            words.append(run)
            spaces.append(False)
    return words, spaces


class CharTokenizer(DummyTokenizer):
    def __init__(self, vocab: Vocab) -> None:
        self.vocab = vocab

    def __call__(self, text: str) -> Doc:
        doc = self._look_up(text) if text.split(maxsplit=1) == [text] else None
        if doc is None:
            words, spaces = split_chars(text)
            doc = Doc(self.vocab, words=words, spaces=spaces)
        if text:
            TEXTS[doc] = text
        return doc

    def _look_up(self, text: str) -> Doc | None:
        """Make the Doc of a text with no white space, if all its characters are known."""
        codes = np.frombuffer(codecs.utf_32_le_encode(text, "surrogatepass")[0], np.int32)
        orths = _ORTHS.take(codes, mode="clip")
        if np.count_nonzero(orths) < len(text):
            for code in {*codes[orths == 0].tolist()}:
                if code < len(_ORTHS) - 1:
                    _ORTHS[code] = get_string_id(chr(code))
            return None
        try:
            return Doc(self.vocab, words=orths.tolist(), spaces=[False] * len(text))
        except KeyError:  # One is new to this vocabulary, or was freed with a memory zone.
            return None


def _for_pipeline(nlp: Language) -> CharTokenizer:
    return CharTokenizer(nlp.vocab)


@registry.tokenizers("spacy-cn-lattice.CharTokenizer.v1")
def create_char_tokenizer() -> Callable[[Language], CharTokenizer]:
    return _for_pipeline
