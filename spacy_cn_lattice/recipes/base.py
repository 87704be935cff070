"""Going on from a trained pipeline: its model and words, with the labels of a new corpus."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from thinc.api import Config, fix_random_seed

from ..errors import InputError, NoLabelsError
from ..evaluation.kept import KEPT
from ..pipeline.requirements import state_requirements
from ..pipeline.runner import load_pipeline, name_pipeline, run_pipeline
from ..pipeline.scorer import find_unlabelled, make_scorer
from ..pipeline.settings import undo_changes, write_changes
from ..training.update import slow_down
from ..types import Record, list_labels
from .credits import INHERITED, inherit
from .threshold import FITTED_THRESHOLD

# The sections of a config that say how to train. The others say what the model is.
_TRAINING = ("system", "corpora", "training")
_OWN_SETTINGS = re.compile(r"initialize\.|paths\.(vectors|char_vectors|pretrained)$")
_FITTED = ("hmm", "feature_crf")
# Rehearsal alone does not hold the kept labels. The model also learns at this share of its rates.
KEEPING_RATE = 0.2


@dataclass(frozen=True)
class Base:
    """A pipeline to start from. It is never changed."""

    name: str
    nlp: Language
    component: str
    drop: list[str]  # the labels to forget, or "all" for those that the corpus lacks

    @property
    def ner(self) -> Any:
        return self.nlp.get_pipe(self.component)

    def is_at(self, path: Path) -> bool:
        return bool(self.nlp.path) and Path(self.nlp.path).resolve() == path.resolve()

    def merge_config(self, config: Config, overrides: Iterable[str]) -> Config:
        """Return the base's config, with the other's way of training."""
        for key in filter(_OWN_SETTINGS.match, overrides):
            raise InputError(
                f"A base keeps its own lexicon, vectors and encoder, so {key} would do nothing. "
                "Leave it out, or leave out `base`."
            )
        parts = sorted(_list_parts(self.nlp.config["components"][self.component]))
        if all(sorted(_list_parts(c)) != parts for c in config.get("components", {}).values()):
            warnings.warn(
                "The base keeps its own model, which is not that of `config`. Only that file's "
                "training settings are used.",
                stacklevel=2,
            )
        own = self.nlp.config.copy()
        for name, component in self.nlp.components:
            write_changes(component, own["components"][name])
        merged = config.copy()
        for section, values in own.items():
            if section in ("paths", "system"):
                merged[section] = {**merged.get(section, {}), **values}
            elif section not in _TRAINING:
                merged[section] = values
        if self.nlp.meta.get(FITTED_THRESHOLD) == self.ner.threshold:
            merged["components"][self.component]["threshold"] = 0.0
        for component in config.get("components", {}).values():
            _take_rates(merged["components"][self.component], component)
        # A ruler, a tagger or the like stays in the pipeline as it is.
        merged.setdefault("training", {})["frozen_components"] = [
            name
            for name in self.nlp.pipe_names
            if self.nlp.get_pipe_meta(name).factory not in ("cn_lattice_ner", "transformer")
        ]
        return merged

    def copy(self, config: Config) -> Language:
        """Return a pipeline with the base's weights and words, and the config's settings."""
        meta = {INHERITED: inherit(self.name, self.nlp.meta)}
        state_requirements(meta, self.nlp.meta.get("requirements", []))
        nlp = spacy.util.load_model_from_config(config, meta=meta, auto_fill=True)
        nlp.vocab.vectors.name = self.nlp.vocab.vectors.name
        try:
            nlp.from_bytes(self.nlp.to_bytes(exclude=["meta", "config"]))
        except InputError as error:
            raise InputError(
                f"The weights of {self.name} do not fit the model that the overrides ask for. "
                f"A base's sizes and parts cannot change.\n{error}"
            ) from None
        for _, component in nlp.components:
            undo_changes(component)
        return nlp

    def find_taught(self, records: Sequence[Record]) -> set[str]:
        """Return a corpus's labels, less those of the base that it has only as leftover marks.

        Learning one of those from the corpus would teach that most of its mentions are no entity.
        """
        labels = list_labels(records)
        found = run_pipeline(self.nlp, (record.text for record in records))
        stray = find_unlabelled(labels.intersection(self.ner.labels), records, found)
        if stray and stray != labels:
            warnings.warn(
                f"The corpus marks only a few of what the base calls {', '.join(sorted(stray))}, "
                "so those count as labels that it lacks. If one means something narrower in the "
                "corpus, give it another name there.",
                stacklevel=2,
            )
        return labels - stray or labels

    def start(self, config: Config, labels: set[str]) -> Language:
        """Return a copy that has these labels too, and lacks those to drop."""
        if not labels:
            raise NoLabelsError
        for label in labels.intersection(self.drop):
            raise InputError(
                f"`drop` names {label!r}, which the corpus teaches. Take it out of one."
            )
        nlp = self.copy(config)
        if (seed := nlp.config.interpolate()["training"]["seed"]) is not None:
            fix_random_seed(seed)
        ner: Any = nlp.get_pipe(self.component)
        # This is a new model, with no earlier results to keep.
        ner.cfg.pop("documents", None)
        for label in sorted(labels):
            ner.add_label(label)
        drops_all = self.drop == ["all"] and "all" not in ner.labels
        for label in [x for x in ner.labels if x not in labels] if drops_all else self.drop:
            ner.remove_label(label)
        if not labels.issuperset(ner.labels):
            slow_down(ner.model, KEEPING_RATE)
            # Learning to agree under noise wears the kept labels away.
            if ner.augmenter.learns_agreement:
                ner.augmenter.adversarial_noise = 0.0
        # A ruler's labels are kept too.
        finders = [name for name in nlp.pipe_names if "doc.ents" in nlp.get_pipe_meta(name).assigns]
        every = dict.fromkeys(x for name in finders for x in nlp.pipe_labels.get(name, ()))
        nlp.meta[KEPT] = kept = [label for label in every if label not in labels]
        # The dev set marks no kept label, so only a scorer that knows them may choose the model.
        for _, pipe in nlp.pipeline:
            if getattr(pipe, "scorer", None):
                pipe.scorer = make_scorer(kept_labels=kept) if pipe is ner else None  # type: ignore[attr-defined]
        return nlp


def load_base(source: str | Path | Language, drop: str | Iterable[str] = ()) -> Base:
    try:
        nlp, name = load_pipeline(source), name_pipeline(source)
    except InputError as error:
        raise InputError(f"`base`: {error}") from None
    drop = map(str.strip, re.split("[,，]", drop)) if isinstance(drop, str) else drop
    factories = {pipe: nlp.get_pipe_meta(pipe).factory for pipe in nlp.pipe_names}
    ours = [pipe for pipe, factory in factories.items() if factory == "cn_lattice_ner"]
    refusal = f"Training cannot go on from {name}"
    if len(ours) != 1:
        remedy = "Name one of the pipelines that it was made from." if ours else "Try general."
        raise InputError(
            f"{refusal}: a base has one cn_lattice_ner, and its components are "
            f"{', '.join(factories.values()) or 'none'}. {remedy}"
        )
    base = Base(name, nlp, ours[0], list(dict.fromkeys(filter(None, drop))))
    if base.ner.model.name in _FITTED:
        raise InputError(
            f"{refusal}: its model, {base.ner.model.name}, is fitted in one go. Train its config "
            "again on the old and the new texts together, with no `base`."
        )
    try:
        base.ner.predict([])
    except InputError as error:
        raise InputError(f"{refusal}: {error}") from None
    for label in base.drop:
        if label not in base.ner.labels and base.drop != ["all"]:
            raise InputError(
                f"`drop` names {label!r}, but the labels of {name} are "
                f"{', '.join(base.ner.labels)}. Give some of those, or all."
            )
    return base


def _take_rates(own: dict[str, Any], other: dict[str, Any]) -> None:
    """A pretrained model's rates and noise are made for its config's optimizer and batches."""
    models = own["model"], other.get("model", {})
    if all("PretrainedTagger" in model.get("@architectures", "") for model in models):
        parts = {key: value for key, value in models[0].items() if isinstance(value, dict)}
        # spaCy would fill in the features that the factory's default has gained since.
        default = Language.get_factory_meta("cn_lattice_ner").default_config or {}
        parts["features"] = dict.fromkeys(default["model"]["features"]) | parts["features"]
        own["model"] = {**models[1], **parts}
        own["augmenter"] = other.get("augmenter", own["augmenter"])


def _list_parts(section: dict[str, Any]) -> Iterator[str]:
    for key, value in section.items():
        if key == "@architectures":
            yield value.rpartition(".")[0]
        elif isinstance(value, dict):
            yield from _list_parts(value)
