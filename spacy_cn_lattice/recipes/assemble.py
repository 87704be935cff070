"""Trained pipelines as the voters of one."""

from collections.abc import Sequence
from typing import Any

from spacy.language import Language
from spacy.util import load_model_from_config

from ..errors import InputError
from ..evaluation.kept import KEPT
from ..pipeline.requirements import state_requirements
from ..pipeline.runner import load_pipeline
from .credits import INHERITED, pool


def assemble(models: Sequence[str], *, method: str, threshold: float | None = None) -> Language:
    """The result has the first pipeline's tokenizer."""
    if len(models) < 2:
        raise InputError("A vote needs at least two pipelines.")
    sources = [load_pipeline(model) for model in models]
    settings = {key: sources[0].config["nlp"][key] for key in ("lang", "tokenizer", "batch_size")}
    nlp = load_model_from_config({"nlp": {**settings, "pipeline": []}}, auto_fill=True)
    nlp.tokenizer = sources[0].tokenizer
    keys = [f"voter_{i + 1}" for i in range(len(models))]
    for key, model, source in zip(keys, models, sources, strict=True):
        _add_voter(nlp, source, key, model, method)
    config = {"spans_keys": keys, "method": method, "threshold": threshold}
    kept = sorted({label for source in sources for label in source.meta.get(KEPT, ())})
    nlp.add_pipe("cn_lattice_vote", config={**config, "scorer": {"kept_labels": kept}})
    nlp.meta.update({KEPT: kept, INHERITED: pool(source.meta for source in sources)})
    requirements = {item for source in sources for item in source.meta.get("requirements", [])}
    state_requirements(nlp.meta, requirements)
    voters = [source.meta.get("vars", {}) for source in sources]
    corpora = sorted({variables.get("corpus", "") for variables in voters})
    nlp.meta["vars"] = {"corpus": "+".join(corpora), "config": "vote", **config, "voters": voters}
    return nlp


def _add_voter(nlp: Language, source: Language, key: str, model: str, method: str) -> None:
    factories = [source.get_pipe_meta(name).factory for name in source.pipe_names]
    if factories not in (["cn_lattice_ner"], ["transformer", "cn_lattice_ner"]):
        raise InputError(
            f"{model} has the components {factories}. A voter is one cn_lattice_ner, after its "
            "transformer if it has one. For others, add cn_lattice_vote to a pipeline yourself."
        )
    *upstream, name = source.pipe_names
    for other in upstream:
        nlp.add_pipe(other, name=f"{key}_transformer", source=source)
    # A weighted vote averages probabilities, so it counts what a voter nearly chose too.
    settings = {"spans_key": key, "candidates_key": None, "boundaries": "tokens", "threshold": 0.0}
    if method == "weighted":
        settings |= {"spans_key": f"{key}_best", "candidates_key": key}
    component: Any = nlp.add_pipe(name, name=key, source=source)
    for setting, value in settings.items():
        setattr(component, setting, value)
