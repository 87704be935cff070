"""One token per character, as spaCy's char segmenter gives, in linear time."""

import re
from collections.abc import Callable

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import DummyTokenizer, registry
from spacy.vocab import Vocab

_WHITESPACE = re.compile(r"(\s+)")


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
        words, spaces = split_chars(text)
        return Doc(self.vocab, words=words, spaces=spaces)


def _for_pipeline(nlp: Language) -> CharTokenizer:
    return CharTokenizer(nlp.vocab)


@registry.tokenizers("spacy-cn-lattice.CharTokenizer.v1")
def create_char_tokenizer() -> Callable[[Language], CharTokenizer]:
    return _for_pipeline
