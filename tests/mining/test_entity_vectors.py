import numpy as np
import pytest
import spacy

from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.mining.entity_vectors import add_name_vectors, nearest_names

TOPICS = [["水果", "好吃", "梨"], ["公司", "上市", "银行"], ["天气"]]


@pytest.fixture
def nlp():
    nlp = spacy.blank("zh")
    for axis, words in zip(np.eye(3, dtype="f"), TOPICS, strict=True):
        for word in words:
            nlp.vocab.set_vector(word, axis)
    return nlp


def test_names_get_vectors_from_descriptions_and_contexts(nlp, tmp_path):
    left = add_name_vectors(
        nlp,
        ["沄舟", "砺川", "阒黟"],
        texts=["沄舟好吃。", "砺川上市。"],
        descriptions={"碧瑶": "一种水果", "鼎晟": "一家银行"},
    )
    assert left == ["阒黟"]
    nlp.to_disk(tmp_path)
    for pipeline in (nlp, spacy.load(tmp_path)):
        assert nearest_names(pipeline, "沄舟", 1)[0][0] == "碧瑶"
        assert nearest_names(pipeline, "砺川", 1)[0][0] == "鼎晟"
        name, fruit, firm = (pipeline.vocab[word] for word in ("沄舟", "水果", "公司"))
        assert name.similarity(fruit) > 0.8 > name.similarity(firm)


def test_a_word_that_shares_its_row_with_a_name_keeps_its_vector(nlp):
    nlp.vocab.vectors.add(nlp.vocab["沄舟"].orth, row=nlp.vocab.vectors.find(key="天气"))
    add_name_vectors(nlp, [], descriptions={"沄舟": "水果"})
    assert nlp.vocab["天气"].vector.tolist() == [0, 0, 1]
    assert nlp.vocab["沄舟"].vector[0] > 0.3


def test_missing_vectors_are_explained(nlp):
    with pytest.raises(InputError, match="no table of word vectors"):
        add_name_vectors(spacy.blank("zh"), ["香梨"])
    with pytest.raises(InputError, match="add_name_vectors"):
        nearest_names(nlp, "香梨")
