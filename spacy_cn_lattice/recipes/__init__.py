"""Whole jobs: data in, a pipeline out."""
