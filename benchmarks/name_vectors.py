"""How often a CLUENER name's nearest neighbour shares its label.

    python benchmarks/name_vectors.py [--split dev]

The names and their contexts are one split's. A name's label is its commonest there.
"""

import numpy as np
import spacy
import typer
from dictionary import get_names

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.mining.entity_vectors import add_name_vectors


def get_agreement(vectors: np.ndarray, labels: np.ndarray) -> float:
    rows = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    likeness = rows @ rows.T
    np.fill_diagonal(likeness, -np.inf)
    return 100 * float((labels[likeness.argmax(axis=1)] == labels).mean())


def main(split: str = "test", pipeline: str = "zh_core_web_md") -> None:
    records = list(read_corpus(f"corpus/cluener/{split}.spacy"))
    names, nlp = get_names(records), spacy.load(pipeline)
    labels, get_vector = np.array(list(names.values())), nlp.vocab.get_vector
    by_chars = np.array([np.mean([get_vector(char) for char in name], axis=0) for name in names])
    add_name_vectors(nlp, names, texts=(record.text for record in records))
    ours = np.array([get_vector(name) for name in names])
    print(f"{len(names):,} names")
    print(f"The mean of its characters: {get_agreement(by_chars, labels):.1f}%")
    print(f"add_name_vectors: {get_agreement(ours, labels):.1f}%")


if __name__ == "__main__":
    typer.run(main)
