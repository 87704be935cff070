"""The public name of the word-list reader."""

from ..textio.wordlists import read_word_list

__all__ = ["read_word_list"]
