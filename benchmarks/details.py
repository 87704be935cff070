"""Fifty random results of each kind from `expand --details`, for a reader to judge.

    python benchmarks/details.py people_daily msra cluener resume sample

The names are the training text's gold ones, less job titles, so only the details are judged.
"""

import random
from collections import defaultdict

import typer
from dictionary import get_names

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.mining.details import find_details, read_templates
from spacy_cn_lattice.mining.units import cut_units

TITLES = ("position", "TITLE")


def main(corpora: list[str], n: int = 50) -> None:
    records = [r for corpus in corpora for r in read_corpus(f"corpus/{corpus}/train.spacy")]
    names = sorted(n for n, label in get_names(records).items() if n[1:] and label not in TITLES)
    units, results = cut_units(record.text for record in records), defaultdict(list)
    for name, fields in find_details(units, names, read_templates()).items():
        for field, cell in fields.items():
            kind = field if field in ("class", "subtitle", "aliases") else "attributes"
            results[kind] += [f"{name}\t{field}={value}" for value in cell.split("|")]
    for kind, found in results.items():
        print(f"{kind}: {len(found):,} results")
        print("\n".join(random.Random(0).sample(found, min(n, len(found)))))


if __name__ == "__main__":
    typer.run(main)
