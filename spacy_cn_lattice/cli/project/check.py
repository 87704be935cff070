"""Finding, before any training, what would make a later step fail."""

import hashlib
from pathlib import Path

from ...errors import InputError
from ..app import echo
from ..expand import parse_seeds
from .corpora import find_sources
from .layout import get_assets
from .variables import RECIPE, Variables, step

_CHECKED = f"corpus run package version {RECIPE} join seeds raw"


@step("check", _CHECKED)
def check(v: Variables) -> None:
    """Check the variables, the config, and the corpus's files unless there is raw text."""
    from ...recipes.package import check_package

    # `spacy project run` ignores a misspelt variable, so show the values that it is going to use.
    for name in _CHECKED.split():
        if (value := getattr(v, name)) is not None:
            echo(f"{name:<10} {value or 'none'}")
    if v.seeds is not None:
        parse_seeds([v.seeds])
    if not v.raw:
        find_sources(v.corpus, Path("assets", v.corpus))
        _check_downloads(v.corpus)
    check_package(v.package, v.version, argument="package")
    v.make_recipe().check()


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
