"""The factories. Every `spacy.Language()` imports this module, so it imports components late."""

from typing import Any

from spacy.language import Language
from thinc.api import Config, Model

# configs/default.cfg spells out the same settings; a test keeps the two equal.
DEFAULT_CONFIG = """
[ner]
boundaries = "tokens"
overwrite = false
spans_key = null
candidates_key = null
threshold = 0.0

[ner.augmenter]
@misc = "spacy-cn-lattice.Augmenter.v1"
adversarial_noise = 0.2
join_rate = 0.3
hint_rate = 0.5
wrong_hint_rate = 0.1
invented_name_rate = 0.02

[ner.model]
@architectures = "spacy-cn-lattice.Tagger.v1"

[ner.model.features]

[ner.model.features.chars]
@architectures = "spacy-cn-lattice.CharEmbed.v1"
width = 64
min_count = 1
n_spare_rows = 1000
id_dropout = 0.05
keep_case = false

[ner.model.features.bigrams]
@architectures = "spacy-cn-lattice.BigramEmbed.v1"
width = 32
min_count = 2
n_spare_rows = 0
id_dropout = 0.3

[ner.model.features.profiles]
@architectures = "spacy-cn-lattice.CharProfile.v1"

[ner.model.features.words]
@architectures = "spacy-cn-lattice.SoftLexicon.v1"
width = 32
pooling = "count"
min_count = 2
n_spare_rows = 0
id_dropout = 0.3
word_dropout = 0.1

[ner.model.features.hints]
@architectures = "spacy-cn-lattice.LabelHints.v1"
width = 32

[ner.model.encoder]
@architectures = "spacy-cn-lattice.DilatedCNN.v1"
width = 96
dilations = [1, 2, 4, 8, 1]
context_after = [2]

[ner.model.head]
@architectures = "spacy-cn-lattice.CRFHead.v1"
"""
_ASSIGNS = ["doc.ents", "token.ent_iob", "token.ent_type"]
_SCORE_WEIGHTS = {"ents_f": 1.0, "ents_p": 0.0, "ents_r": 0.0, "ents_per_type": None}


@Language.factory(
    "cn_lattice_ner",
    assigns=_ASSIGNS,
    default_config=Config().from_str(DEFAULT_CONFIG)["ner"],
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
    )


@Language.factory(
    "cn_lattice_vote",
    requires=["doc.spans"],
    assigns=_ASSIGNS,
    default_config={"spans_keys": [], "method": "majority", "threshold": None, "overwrite": False},
    default_score_weights=_SCORE_WEIGHTS,
)
def make_vote(
    nlp: Language,
    name: str,
    spans_keys: list[str],
    method: str,
    threshold: float | None,
    overwrite: bool,
) -> Any:
    from .vote import Vote

    return Vote(
        name, spans_keys=spans_keys, method=method, threshold=threshold, overwrite=overwrite
    )


@Language.factory(
    "cn_lattice_mln",
    assigns=_ASSIGNS,
    default_config={"spans_keys": []},
    default_score_weights=_SCORE_WEIGHTS,
)
def make_mln(nlp: Language, name: str, spans_keys: list[str]) -> Any:
    from .mln import MarkovLogic

    return MarkovLogic(name, spans_keys=spans_keys)
