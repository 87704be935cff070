"""The factories. Every `spacy.Language()` imports this module, so it imports components late."""

from collections.abc import Callable
from typing import Any

from spacy.language import Language
from thinc.api import Model


def _part(name: str, **settings: Any) -> dict[str, Any]:
    return {"@architectures": f"spacy-cn-lattice.{name}.v1", **settings}


# spaCy fills in each part's own defaults. A test keeps the result equal to configs/default.cfg's.
_FEATURES = {
    "chars": _part("CharEmbed", width=96, id_dropout=0.02),
    "bigrams": _part("BigramEmbed", id_dropout=0.1),
    "profiles": _part("PretrainedChars"),
    "words": _part("SoftLexicon", width=48, pooling="mean", id_dropout=0.1, word_dropout=0.03),
    "hints": _part("LabelHints"),
    "names": _part("KnownNames"),
}
_ENCODER = _part("DilatedCNN", width=128, dilations=[1, 2, 4, 1, 2, 1], context_after=[2, 4])
_SCORER = {"@scorers": "spacy-cn-lattice.MentionScorer.v1", "kept_labels": []}
_NER_CONFIG = {
    "boundaries": "tokens",
    "overwrite": False,
    "spans_key": None,
    "candidates_key": None,
    "threshold": 0.0,
    "int8": None,
    "consistent": None,
    "unwrap": None,
    "scorer": _SCORER,
    "augmenter": {"@misc": "spacy-cn-lattice.Augmenter.v2"},
    "model": {
        "@architectures": "spacy-cn-lattice.PretrainedTagger.v2",
        "features": _FEATURES,
        "encoder": _ENCODER,
        "head": _part("CRFHead"),
    },
}
_ASSIGNS = ["doc.ents", "token.ent_iob", "token.ent_type"]
_SCORE_WEIGHTS = {"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None}


@Language.factory(
    "cn_lattice_ner",
    assigns=_ASSIGNS,
    default_config=_NER_CONFIG,
    default_score_weights=_SCORE_WEIGHTS,
)
def make_ner(
    nlp: Language,
    name: str,
    model: Model,
    augmenter: Any,
    boundaries: str,
    overwrite: bool,
    spans_key: str | None,
    candidates_key: str | None,
    threshold: float,
    int8: bool | None,
    consistent: bool | None,
    unwrap: bool | None,
    scorer: Callable | None,
) -> Any:
    from .ner import LatticeRecognizer

    return LatticeRecognizer(
        nlp.vocab,
        model,
        name,
        augmenter=augmenter,
        boundaries=boundaries,
        overwrite=overwrite,
        spans_key=spans_key,
        candidates_key=candidates_key,
        threshold=threshold,
        int8=int8,
        consistent=consistent,
        unwrap=unwrap,
        scorer=scorer,
    )


@Language.factory(
    "cn_lattice_vote",
    requires=["doc.spans"],
    assigns=_ASSIGNS,
    default_config={
        "spans_keys": [],
        "method": "majority",
        "threshold": None,
        "overwrite": False,
        "scorer": _SCORER,
    },
    default_score_weights=_SCORE_WEIGHTS,
)
def make_vote(
    nlp: Language,
    name: str,
    spans_keys: list[str],
    method: str,
    threshold: float | None,
    overwrite: bool,
    scorer: Callable | None,
) -> Any:
    from .vote import Vote

    return Vote(
        name,
        spans_keys=spans_keys,
        method=method,
        threshold=threshold,
        overwrite=overwrite,
        scorer=scorer,
    )


@Language.factory(
    "cn_lattice_mln",
    assigns=_ASSIGNS,
    default_config={"spans_keys": [], "scorer": _SCORER},
    default_score_weights=_SCORE_WEIGHTS,
)
def make_mln(nlp: Language, name: str, spans_keys: list[str], scorer: Callable | None) -> Any:
    from .mln import MarkovLogic

    return MarkovLogic(name, spans_keys=spans_keys, scorer=scorer)
