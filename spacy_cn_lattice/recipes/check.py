"""Finding, before any training, what would make a later step fail."""

import hashlib
import re
from pathlib import Path
from typing import Any

import spacy
from packaging.version import InvalidVersion, Version

from ..corpus.splits import find_sources
from ..errors import InputError
from ..layers.pretrained.encoder import find_encoder
from ..lexicon.vectors import check_vectors_source
from .layout import Run, get_assets
from .train import Recipe, choose_device, explain_config_errors, read_optional


def check(values: dict[str, str], *, needs_corpus: bool = True) -> None:
    for name in ("corpus", "config", "run"):
        if values[name] in ("", ".", "..") or re.search(r"[/\\]", values[name]):
            raise InputError(
                f"--vars.{name} is {values[name]!r}. Give a plain name, not a path; a corpus is "
                "a folder under assets/, and a config is a file under configs/."
            )
    if needs_corpus:
        find_sources(values["corpus"], Path("assets", values["corpus"]))
        _check_downloads(values["corpus"])
    check_package(values["package"], values["version"])
    if not re.fullmatch(r"[0-9]{1,9}", values["seed"]):
        raise InputError(f"--vars.seed is {values['seed']!r}. Give a whole number, such as 0.")
    if values["join"] not in ("none", "space"):
        raise InputError(f"--vars.join is {values['join']!r}. Give none, or space for English.")
    if not re.fullmatch(r"-1|[0-9]{1,4}", values["gpu_id"]):
        raise InputError(f"--vars.gpu_id is {values['gpu_id']!r}. Give a GPU's number, or -1.")
    choose_device(int(values["gpu_id"]))
    given: dict[str, Any] = {name: values[name] for name in Recipe._fields if name in values}
    recipe = Recipe(**given)._replace(seed=int(values["seed"]), gpu_id=int(values["gpu_id"]))
    base = recipe.load_base()
    config = recipe.load_config(Run(values["corpus"], values["run"]), base)
    if base:
        base.read_drop(read_optional(recipe.drop) or "", set())
        if (source := read_optional(recipe.rehearse)) and not Path(source).exists():
            raise InputError(
                f"--vars.rehearse is {source!r}. Give a file or folder with a text on each line."
            )
        with explain_config_errors(recipe.config):
            base.copy(config)
        return
    if source := config.get("paths", {}).get("pretrained"):
        find_encoder(source)
    for key in ("vectors", "char_vectors"):
        if source := config.get("paths", {}).get(key):
            check_vectors_source(source)
    with explain_config_errors(values["config"]):
        spacy.util.load_model_from_config(config, auto_fill=True)


def check_package(package: str, version: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9]+(_[A-Za-z0-9]+)*", package):
        raise InputError(
            f"{package!r} cannot be a package's name, which takes only ASCII letters, digits and "
            "single underscores. Choose one with --vars.package, such as --vars.package my_ner."
        )
    try:
        Version(version)
    except InvalidVersion:
        raise InputError(f"--vars.version is {version!r}. Give one such as 1.0.0.") from None


def _check_downloads(corpus: str) -> None:
    """`spacy project assets` keeps a file whose checksum is wrong, and exits as if all was well."""
    for asset in get_assets(corpus):
        path = Path(asset["dest"])
        if "checksum" not in asset or not path.is_file():
            continue
        if hashlib.md5(path.read_bytes(), usedforsecurity=False).hexdigest() != asset["checksum"]:
            raise InputError(
                f"{path} does not have the checksum in project.yml. Delete it and run `spacy "
                f"project assets{' --extra' * asset.get('extra', False)}` again. If you changed "
                "it on purpose, give its folder another name."
            )
