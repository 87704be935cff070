"""Join the well-known names in names/ with the useful part of the public lists.

python pretraining/name_lists.py DATA
"""

import lzma
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

from spacy_cn_lattice.layers.pretrained.encoder import NAMES, write_message
from spacy_cn_lattice.lexicon.normalize import build_normalizer
from spacy_cn_lattice.lexicon.trie import SEPARATOR

WELL_KNOWN = Path(__file__).parent / "names"
# A public name is obscure, and often wrong, so its kinds are apart from the well-known ones.
# For each kind: the lists, each as FILE:TYPE, and after another colon the least count to keep.
_PUBLIC = {
    "person": "cedict:PER stars_films_sights:PER hanlp:PER:3 hanlp:PER_JA wikipedia_titles:PER",
    "foreigner": "hanlp:PER_FOREIGN:3 wikidata_name_parts:PER_FOREIGN:2 wikipedia_groups:PER",
    "division": "divisions:COUNTRY divisions:PROVINCE divisions:CITY divisions:COUNTY",
    "place": "cedict:LOC hanlp:LOC:3 wikipedia_groups:LOC wikipedia_titles:LOC:8",
    "sight": "stars_films_sights:SIGHT",
    "body": "cedict:ORG hanlp:ORG:3 hanlp:UNIVERSITY hanlp:HOSPITAL universities:UNIVERSITY",
    "team": "wikipedia_groups:TEAM",
    "firm": "listed_companies:COMPANY listed_companies:COMPANY_TW osm_brands:BRAND hanlp:COMPANY "
    "hanlp:BANK hanlp:HOTEL wikipedia_groups:BRAND",
    "office": "hanlp:GOVERNMENT",
    "show": "stars_films_sights:FILM stars_films_sights:MUSIC wikipedia_groups:FILM cedict:WORK "
    "wikipedia_groups:TV wikipedia_groups:ANIME wikipedia_titles:FILM",
    "game": "wikipedia_groups:GAME wikipedia_titles:GAME",
    "car": "thuocl:CAR",
    "dish": "stars_films_sights:DISH hanlp:FOOD wikipedia_groups:FOOD",
    "illness": "hanlp:DISEASE",
    "medicine": "hanlp:DRUG",
    "medical": "thuocl:MEDICAL",
    "job": "hanlp:JOB jobs:JOB",
    "nation": "cedict:LANGUAGE_OR_PEOPLE",
    "proper": "cedict:PROPER",
}
# A longer public name gives its kind away by its words, and is seldom met whole.
_LONGEST_PUBLIC, _LONGEST = 7, 30


def read_well_known() -> dict[str, list[str]]:
    """Return each label's names and short forms. A line has the forms of one thing."""
    return {
        path.stem: list(dict.fromkeys("|".join(path.read_text("utf-8").splitlines()).split("|")))
        for path in sorted(WELL_KNOWN.glob("*.txt"))
    }


def read_public(data: Path, lists: str) -> Iterator[str]:
    for source in lists.split():
        file, wanted, *least = source.split(":")
        with lzma.open(data / "names" / f"{file}.tsv.xz", "rt", encoding="utf-8") as rows:
            for name, kind, *count in (row.rstrip("\n").split("\t") for row in rows):
                is_common = float(*count or [0]) >= float(*least or [0])
                if kind == wanted and is_common and len(name) <= _LONGEST_PUBLIC:
                    yield name


def main(data: Path) -> None:
    public = [list(read_public(data, lists)) for lists in _PUBLIC.values()]
    kinds: dict[str, int] = defaultdict(int)
    for bit, names in enumerate([*public, *read_well_known().values()]):
        for name in build_normalizer().normalize_words(names):
            if 1 < len(name) <= _LONGEST and not name.isdigit():
                kinds[name] |= 1 << bit
    names = sorted(kinds)
    joined = "".join(name + SEPARATOR for name in names)
    write_message({"names": joined, "name_kinds": np.array([kinds[n] for n in names])}, NAMES)
    print(f"{len(names):,} names")


if __name__ == "__main__":
    typer.run(main)
