"""Fitting a component's `threshold` to the dev set."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.training import Example

from ..evaluation.kept import KEPT
from ..pipeline.ner import LatticeRecognizer
from ..pipeline.settings import write_changes
from ..training.update import follows_entities

# In a pipeline's meta: the threshold that training chose, so that going on from it chooses anew.
FITTED_THRESHOLD = "fitted_threshold"


def can_fit(nlp: Language) -> bool:
    """Whether the pipeline is one calibrated component, all of whose labels the dev set marks.

    A nested head has a cut-off of its own, and a config from before `full_step` is left as it was.
    """
    ner: Any = nlp.pipeline[0][1]
    if len(nlp.pipeline) > 1 or not isinstance(ner, LatticeRecognizer) or nlp.meta.get(KEPT):
        return False
    is_calibrated = ner.cfg.get("ceiling", 1) < 1
    return is_calibrated and follows_entities(ner.model) and not (ner.nests or ner.threshold)


def fit_threshold(nlp: Language, examples: Sequence[Example]) -> None:
    """Drop the mentions that cost more F1 than they bring, if the examples bear that out.

    Those are the ones whose chance of being right is under half of F1 (Lipton et al., 2014).
    """
    ner: Any = nlp.pipeline[0][1]
    plain = nlp.evaluate(examples)
    ner.threshold = round((plain["ents_f"] or 0.0) / 2, 2)
    scores = nlp.evaluate(examples)
    if (scores["ents_f"] or 0.0) <= (plain["ents_f"] or 0.0):
        ner.threshold, scores = 0.0, plain
    nlp.meta[FITTED_THRESHOLD] = ner.threshold
    write_changes(ner, nlp.get_pipe_config(nlp.pipe_names[0]))
    performance = nlp.meta.get("performance", {})
    performance |= {key: scores[key] for key in performance if key in scores}
