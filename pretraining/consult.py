"""Labelling text by two opinions: a pipeline's, and the first teacher's, which read BERT's states.

They err differently, so together they are better than either at people, places and organisations.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from gold import NER
from scipy.special import softmax
from spacy.language import Language
from texts import FINE, NAMES

from spacy_cn_lattice.crf.chain import Potentials
from spacy_cn_lattice.crf.loss import sum_paths
from spacy_cn_lattice.crf.scheme import count_tags, mask_from_roles, transition_penalties
from spacy_cn_lattice.crf.search import search_paths
from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.layers.pretrained.encoder import read_encoder
from spacy_cn_lattice.layers.tagger import get_lexicon
from spacy_cn_lattice.layers.types import ModelInput
from spacy_cn_lattice.lexicon.lattice import build_lattice
from spacy_cn_lattice.textio.batches import batch_by_size
from spacy_cn_lattice.types import Mention, Record


def _as_names(labels: Iterable[str | None]) -> np.ndarray:
    """Return a table that says, for each tag of these labels, which it is among NAMES."""
    tags = [1 + 4 * NAMES.index(x) + k if x in NAMES else 0 for x in labels for k in range(4)]
    return np.eye(count_tags(len(NAMES)), dtype=np.float32)[[0, *tags]]


def consult(nlp: Language, first: Path, texts: Iterable[str]) -> Iterator[Record]:
    """Decode the product of the pipeline's probabilities and those of the first encoder's head."""
    ner, encoder = nlp.get_pipe(NER), read_encoder(first)
    W, b = (encoder.heads[name].astype(np.float32) for name in ("tags_W", "tags_b"))
    table = _as_names(FINE.values()) @ _as_names(ner.labels).T
    for group in batch_by_size(texts, len, 2000):
        batch = join_texts(group)
        own, other = (
            model.predict(ModelInput(build_lattice(get_lexicon(model), batch.codes, batch.offsets)))
            for model in (ner.model, encoder.chars)
        )
        _, tags, _ = sum_paths(own, mask_from_roles(batch.roles, table.shape[1]), batch.offsets)
        scores = np.log(tags + 1e-4) + np.log(softmax(other @ W + b, axis=1) @ table + 1e-4)
        potentials = Potentials(scores.astype(np.float32), transition_penalties(table.shape[1]))
        rows = search_paths(potentials, batch.roles, batch.offsets, 1.0, None)[0].rows
        parts = np.split(rows, rows[:, 0].searchsorted(batch.text_offsets[1:-1]))
        for text, at, part in zip(group, batch.text_offsets.tolist(), parts, strict=False):
            found = [Mention(i - at, j - at, ner.labels[k]) for i, j, k in part.tolist()]
            yield Record(text, found, [])
