"""Annotation files in, DocBins out."""
