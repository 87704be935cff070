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
        return build_lattice(build_lexicon([path], vectors), text.codes, text.offsets)

    return make
