"""One token per character, as spaCy's char segmenter gives, in linear time."""

import re
from collections.abc import Callable

from spacy.language import Language
from spacy.strings import get_string_id
from spacy.tokens import Doc
from spacy.util import DummyTokenizer, registry
from spacy.vocab import Vocab

_WHITESPACE = re.compile(r"(\s+)")
# The characters that were seen, and their hashes, which are the same in every vocabulary. Looking
# them up here is about twice as quick as spaCy's hashing.
_ORTHS: dict[str, int] = {}
CHARS: dict[int, str] = {}


def split_chars(text: str) -> tuple[list[str], list[bool]]:
    """Return a Doc's words and spaces.

    One space after a character belongs to that character; the rest of a run of whitespace is a
    token.
    """
    if text.split(maxsplit=1) == [text]:
        return [*text], [False] * len(text)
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
        words, spaces = split_chars(text)
        try:
            return Doc(self.vocab, words=[*map(_ORTHS.__getitem__, words)], spaces=spaces)
        except KeyError:  # A word is new to the tables, or to this vocabulary.
            for char in (word for word in set(words).difference(_ORTHS) if len(word) == 1):
                CHARS[orth := get_string_id(char)] = char
                _ORTHS[char] = orth
            return Doc(self.vocab, words=words, spaces=spaces)


def _for_pipeline(nlp: Language) -> CharTokenizer:
    return CharTokenizer(nlp.vocab)


@registry.tokenizers("spacy-cn-lattice.CharTokenizer.v1")
def create_char_tokenizer() -> Callable[[Language], CharTokenizer]:
    return _for_pipeline
