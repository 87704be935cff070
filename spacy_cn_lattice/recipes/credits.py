"""A model's licence, and the credit for what it learnt from, through any chain of bases."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from ..types import READY

# The key in a run's meta for the `sources`, `licenses` and `corpora` that came with its base.
INHERITED = "inherited"
# A wheel's `license` is an SPDX expression. This key in its meta has the terms in words.
_TERMS = "license_terms"
_OTHER_TERMS = "LicenseRef-Other-Terms"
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
    """Return what a run takes from its base's meta."""
    earlier = meta.get(INHERITED, {})
    if (corpus := meta.get("vars", {}).get("corpus")) and not meta.get("license"):
        terms, sources = _credit_corpus(meta)
        name = f"a model of the {corpus} corpus"
    else:
        terms, sources = meta.get("license") or "not stated", meta.get("sources", [])
        name = f"{meta['lang']}_{meta['name']} {meta['version']}" if meta.get("license") else name
        sources = [{"name": name, "license": meta.get(_TERMS) or terms}, *sources]
        if meta["name"] in [f"cn_lattice_{ready}" for ready in READY]:
            sources += _READY_SOURCES
    return {
        "sources": _drop_repeats([*sources, *earlier.get("sources", ())]),
        "licenses": _drop_repeats([f"{name} ({terms})", *earlier.get("licenses", ())]),
        "corpora": list_corpora(meta),
    }


def pool(voters: Iterable[dict[str, Any]]) -> dict[str, list]:
    """Return what a vote takes from its voters' metas. The runs' own corpora are the vote's too."""
    parts = [inherit("", m) if m.get("license") else m.get(INHERITED, {}) for m in voters]
    keys = dict.fromkeys(key for part in parts for key in part)
    return {key: _drop_repeats([x for part in parts for x in part.get(key, ())]) for key in keys}


def list_corpora(meta: dict[str, Any]) -> list[str]:
    """Return the names of the projects' corpora that a pipeline has learnt from, latest first."""
    names = [meta.get("vars", {}).get("corpus"), *meta.get(INHERITED, {}).get("corpora", ())]
    return _drop_repeats(list(filter(None, names)))


def credit(meta: dict[str, Any], *, has_encoder: bool) -> dict[str, Any]:
    """Return the licence and `sources` of a wheel. A licence that is stated already stands."""
    if stated := meta.get("license"):
        return {"license": _express([stated]), _TERMS: meta.get(_TERMS) or stated}
    terms, sources = _credit_corpus(meta)
    licences = [terms]
    if inherited := meta.get(INHERITED):
        terms += f"; it derives from, and is under the terms of, {'; '.join(inherited['licenses'])}"
        sources = _drop_repeats(sources + inherited["sources"])
        licences += [entry.partition(" (")[2][:-1] for entry in inherited["licenses"]]
    if has_encoder:
        terms += "; any pretrained encoder in it is under CC BY-SA 4.0"
        licences.append("CC-BY-SA-4.0")
    return {"license": _express(licences), _TERMS: terms, "sources": sources}


def describe_terms(meta: dict[str, Any]) -> str:
    """Return the text of a wheel's LICENSE file."""
    lines = [f"SPDX-License-Identifier: {meta['license']}", "", f"Terms: {meta[_TERMS]}", ""]
    for source in meta.get("sources") or ():
        licence = source.get("license") or "see its own terms"
        lines.append(f"Source: {source.get('name')} ({licence})")
    return "\n".join(lines) + "\n"


def _express(licences: list[str]) -> str:
    """Join licences as one SPDX expression. Whatever SPDX has no name for is left to the file."""
    parts = []
    for expression in map(_find_spdx, licences):
        is_choice = " OR " in expression
        parts += [f"({expression})"] if is_choice else expression.split(" AND ")
    return _find_spdx(licences[0]) if len(licences) == 1 else " AND ".join(_drop_repeats(parts))


def _find_spdx(licence: str) -> str:
    for spelling in (licence, licence.replace(" ", "-")):
        with suppress(InvalidLicenseExpression):
            return canonicalize_license_expression(spelling)
    return _OTHER_TERMS


def _drop_repeats(items: list) -> list:
    return [item for i, item in enumerate(items) if item not in items[:i]]
