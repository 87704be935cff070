"""The vote of four classic models on Resume, and of three seeds of `scratch` on Weibo.

    python benchmarks/votes.py [--split dev --corpora weibo --threshold 0.2]

It trains the voters that have no metrics yet.
"""

from statistics import mean

import spacy
import typer
from accuracy import get_metrics
from measures import get_f1, tag
from spacy_cn_lattice.recipes.layout import Run

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.recipes.assemble import assemble

VOTERS = {
    "resume": {name: {"config": name} for name in ("hmm", "crf", "bilstm", "bilstm_crf")},
    "weibo": {f"scratch{seed or ''}": {"seed": seed} for seed in range(3)},
}


def main(
    split: str = "test", corpora: str = "resume,weibo", threshold: float | None = None
) -> None:
    for corpus in corpora.split(","):
        voters = VOTERS[corpus]
        for name, variables in voters.items():
            get_metrics(corpus, name, **variables)
        records = list(read_corpus(Run(corpus, "vote").get_split(split)))
        paths = [str(Run(corpus, name).model) for name in voters]
        f1 = [get_f1(records, tag(spacy.load(path), records)) for path in paths]
        print(f"{corpus}, the voters: mean {mean(f1):.2f}, best {max(f1):.2f}")
        for method in ("majority", "weighted"):
            found = tag(assemble(paths, method=method, threshold=threshold), records)
            print(f"{corpus}, {method}: {get_f1(records, found):.2f}")


if __name__ == "__main__":
    typer.run(main)
