"""Going on from a trained pipeline: its model and words, with the labels of a new corpus."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from thinc.api import Config, fix_random_seed

from ..about import __version__
from ..errors import InputError
from ..evaluation.kept import KEPT
from ..pipeline.runner import load_pipeline
from ..training.update import slow_encoder
from .credits import INHERITED, inherit

# The sections of a config that say how to train. The others say what the model is.
_TRAINING = ("system", "corpora", "training")
_FITTED = ("hmm", "feature_crf")
# Rehearsal alone does not hold the kept labels. The encoder also learns at this share of its rate.
KEEPING_RATE = 0.2


@dataclass(frozen=True)
class Base:
    """A pipeline to start from. It is never changed."""

    name: str
    nlp: Language
    component: str

    @property
    def ner(self) -> Any:
        return self.nlp.get_pipe(self.component)

    def is_at(self, path: Path) -> bool:
        return Path(self.name).resolve() == path.resolve()

    def merge_config(self, config: Config) -> Config:
        """Return the base's config, with the other's way of training."""
        own = self.nlp.config.copy()
        merged = config.copy()
        for section, values in own.items():
            if section in ("paths", "system"):
                merged[section] = {**merged.get(section, {}), **values}
            elif section not in _TRAINING:
                merged[section] = values
        # A ruler, a tagger or the like stays in the pipeline as it is.
        merged.setdefault("training", {})["frozen_components"] = [
            name
            for name in self.nlp.pipe_names
            if self.nlp.get_pipe_meta(name).factory not in ("cn_lattice_ner", "transformer")
        ]
        return merged

    def has_model_of(self, config: Config) -> bool:
        """Tell whether the config's model is made of the same parts, at whatever size."""
        own = self.nlp.config["components"][self.component]
        others = config.get("components", {}).values()
        return any(sorted(_list_parts(other)) == sorted(_list_parts(own)) for other in others)

    def read_drop(self, drop: str, labels: set[str]) -> list[str]:
        """Return the labels that `--vars.drop` names, given those of the corpus."""
        known = self.ner.labels
        if drop.strip() == "all" and "all" not in known:
            return [label for label in known if label not in labels]
        names = list(dict.fromkeys(filter(None, map(str.strip, re.split("[,，]", drop)))))
        for name in names:
            if name not in known:
                raise InputError(
                    f"--vars.drop names {name!r}, but the labels of {self.name} are "
                    f"{', '.join(known)}. Give some of those with commas between them, or all."
                )
            if name in labels:
                raise InputError(
                    f"--vars.drop names {name!r}, which the corpus teaches. Take it out of one."
                )
        return names

    def copy(self, config: Config) -> Language:
        """Return a pipeline with the base's weights and words, and the config's settings."""
        plugin = re.compile("spacy.cn.lattice")
        needed = [item for item in self.nlp.meta.get("requirements", []) if not plugin.match(item)]
        meta = {
            "requirements": [*needed, f"spacy-cn-lattice>={__version__}"],
            INHERITED: inherit(self.name, self.nlp.meta),
        }
        nlp = spacy.util.load_model_from_config(config, meta=meta, auto_fill=True)
        nlp.vocab.vectors.name = self.nlp.vocab.vectors.name
        try:
            return nlp.from_bytes(self.nlp.to_bytes(exclude=["meta", "config"]))
        except InputError as error:
            raise InputError(
                f"The weights of {self.name} do not fit the model that --vars.overrides asks for. "
                f"A base's sizes and parts cannot change.\n{error}"
            ) from None

    def start(self, config: Config, labels: set[str], drop: str) -> Language:
        """Return a copy that has these labels too, and lacks those to drop."""
        nlp = self.copy(config)
        if (seed := nlp.config.interpolate()["training"]["seed"]) is not None:
            fix_random_seed(seed)
        ner: Any = nlp.get_pipe(self.component)
        for label in sorted(labels):
            ner.add_label(label)
        for label in self.read_drop(drop, labels):
            ner.remove_label(label)
        if not labels.issuperset(ner.labels):
            slow_encoder(ner.model, KEEPING_RATE)
        # A ruler's labels are kept too.
        finders = [name for name in nlp.pipe_names if "doc.ents" in nlp.get_pipe_meta(name).assigns]
        every = dict.fromkeys(x for name in finders for x in nlp.pipe_labels.get(name, ()))
        nlp.meta[KEPT] = [label for label in every if label not in labels]
        return nlp


def load_base(name: str) -> Base:
    try:
        nlp = load_pipeline(name)
    except InputError as error:
        raise InputError(f"--vars.base: {error}") from None
    factories = {pipe: nlp.get_pipe_meta(pipe).factory for pipe in nlp.pipe_names}
    ours = [pipe for pipe, factory in factories.items() if factory == "cn_lattice_ner"]
    refusal = f"Training cannot go on from {name}"
    if len(ours) != 1:
        remedy = "Name one of the pipelines that it was made from." if ours else "Try general."
        raise InputError(
            f"{refusal}: a base has one cn_lattice_ner, and its components are "
            f"{', '.join(factories.values()) or 'none'}. {remedy}"
        )
    base = Base(name, nlp, ours[0])
    if base.ner.model.name in _FITTED:
        raise InputError(
            f"{refusal}: its model, {base.ner.model.name}, is fitted in one go. Train its config "
            "again on the old and the new texts together, with no --vars.base."
        )
    try:
        base.ner.predict([])
    except InputError as error:
        raise InputError(f"{refusal}: {error}") from None
    return base


def _list_parts(section: dict[str, Any]) -> Iterator[str]:
    for key, value in section.items():
        if key == "@architectures":
            yield value
        elif isinstance(value, dict):
            yield from _list_parts(value)
