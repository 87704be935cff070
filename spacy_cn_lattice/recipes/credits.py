"""A model's licence, and the credit for what it learnt from, through any chain of bases."""

from typing import Any

from ..types import READY

# The key in a run's meta for the `sources`, `licenses` and `corpora` that came with its base.
INHERITED = "inherited"
_READY_SOURCES = [
    {
        "name": "Universal NER, Chinese GSDSimp, labelled by its annotators",
        "license": "CC BY-SA 4.0",
    },
    {"name": "AISHELL-NER, labelled by Chen et al. (ICASSP 2022)", "license": "Apache-2.0"},
    {
        "name": "The other data in spacy-cn-lattice's model card",
        "license": "CC BY-SA 4.0",
    },
]


def _credit_corpus(meta: dict[str, Any]) -> tuple[str, list[dict[str, Any]]]:
    """A model derives from its corpus, and only the sample is ours to license."""
    corpus = meta.get("vars", {}).get("corpus")
    terms = "MIT" if corpus == "sample" else "Subject to the terms of its corpus"
    return terms, meta.get("sources") or [{"name": corpus}] * bool(corpus)


def inherit(name: str, meta: dict[str, Any]) -> dict[str, list]:
    """Return what a run takes from its base's meta. A packaged base states it all itself."""
    earlier = {} if meta.get("license") else meta.get(INHERITED, {})
    if (corpus := meta.get("vars", {}).get("corpus")) and not meta.get("license"):
        terms, sources = _credit_corpus(meta)
        name = f"a model of the {corpus} corpus"
    else:
        terms, sources = meta.get("license") or "not stated", meta.get("sources", [])
        name = f"{meta['lang']}_{meta['name']} {meta['version']}" if meta.get("license") else name
        sources = [{"name": name, "license": terms}, *sources]
        if meta["name"] in [f"cn_lattice_{ready}" for ready in READY]:
            sources += _READY_SOURCES
    return {
        "sources": _drop_repeats([*sources, *earlier.get("sources", ())]),
        "licenses": _drop_repeats([f"{name} ({terms})", *earlier.get("licenses", ())]),
        "corpora": list_corpora(meta),
    }


def list_corpora(meta: dict[str, Any]) -> list[str]:
    """Return the names of the projects' corpora that a pipeline has learnt from, latest first."""
    names = [meta.get("vars", {}).get("corpus"), *meta.get(INHERITED, {}).get("corpora", ())]
    return _drop_repeats(list(filter(None, names)))


def credit(meta: dict[str, Any], *, has_encoder: bool) -> dict[str, Any]:
    """Return the `license` and `sources` of a wheel. A licence that is stated already stands."""
    if meta.get("license"):
        return {}
    terms, sources = _credit_corpus(meta)
    if inherited := meta.get(INHERITED):
        terms += f"; it derives from, and is under the terms of, {'; '.join(inherited['licenses'])}"
        sources = _drop_repeats(sources + inherited["sources"])
    if has_encoder:
        terms += "; any pretrained encoder in it is under CC BY-SA 4.0"
    return {"license": terms, "sources": sources}


def _drop_repeats(items: list) -> list:
    return [item for i, item in enumerate(items) if item not in items[:i]]
