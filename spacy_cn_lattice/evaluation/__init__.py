"""Scoring any spaCy pipeline by character offsets, and sorting its mistakes."""

from .evaluation import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate"]
