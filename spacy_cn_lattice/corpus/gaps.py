"""Noticing texts that are exported as having no entities, when nobody has looked at them."""

from ..types import Record
from .report import Finding
from .source import SourceFile, quote

# A run of texts with no entities is suspect if it is this long, this share of all, and this rare.
_MIN_LENGTH, _MIN_SHARE, _CHANCE = 20, 0.2, 1e-6


class GapCheck:
    def __init__(self) -> None:
        self.n_texts = self.n_bare = self.length = 0
        self.first = ""
        self.longest = (0, 0, "")  # its length, the number of its first text, and that text

    def add(self, record: Record) -> None:
        self.n_texts += 1
        if record.mentions or record.unknown:
            self.length = 0
            return
        self.first = self.first if self.length else record.text
        self.n_bare, self.length = self.n_bare + 1, self.length + 1
        if self.length > self.longest[0]:
            self.longest = (self.length, self.n_texts - self.length + 1, self.first)

    def warn(self, source: SourceFile) -> None:
        length, number, text = self.longest
        usual = (self.n_bare - length + 1) / (self.n_texts - length + 2)
        if length and length == self.n_texts:
            message = f"none of the corpus's {length:,} texts has an entity"
        elif length >= max(_MIN_LENGTH, _MIN_SHARE * self.n_texts) and usual**length < _CHANCE:
            message = (
                f"{length:,} texts in a row have no entity, from text {number:,}, {quote(text)}"
            )
        else:
            return
        source.note(Finding.BARE, None, f"{message}. Remove any that nobody has labelled")
