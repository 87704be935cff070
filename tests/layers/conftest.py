from dataclasses import replace

import numpy as np
import pytest

from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.lexicon.build import build_lexicon
from spacy_cn_lattice.lexicon.lattice import build_lattice


@pytest.fixture
def make_lattice(tmp_path):
    def make(texts, words, vectors=None):
        path = tmp_path / "words.txt"
        path.write_text("\n".join(words), encoding="utf-8")
        text = join_texts(texts)
        names = {"names": "南京\n南京市\n长江\n", "name_kinds": np.array([1, 3, 2**47])}
        lexicon = replace(build_lexicon([path], vectors), **names)
        return build_lattice(lexicon, text.codes, text.offsets)

    return make
