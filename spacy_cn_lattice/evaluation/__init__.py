"""Scoring any spaCy pipeline by character offsets, and sorting its mistakes."""

from ..pipeline.runner import load_pipeline
from .evaluation import Evaluation, evaluate

__all__ = ["Evaluation", "evaluate", "load_pipeline"]
