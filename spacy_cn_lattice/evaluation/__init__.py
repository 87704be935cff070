"""Scoring any spaCy pipeline by character offsets, and sorting its mistakes."""

from .evaluation import Evaluation, evaluate
from .predictions import load_pipeline

__all__ = ["Evaluation", "evaluate", "load_pipeline"]
