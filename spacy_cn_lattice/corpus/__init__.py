"""Annotation files in, DocBins out."""

from ..types import Record
from .reading import FORMATS, AnyCorpus, Corpus, read_corpus
from .writing import write_corpus

__all__ = ["FORMATS", "AnyCorpus", "Corpus", "Record", "read_corpus", "write_corpus"]
