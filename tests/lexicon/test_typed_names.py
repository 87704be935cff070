"""The typed names of the lexicon, the patterns for codes, and the feature that reads both."""

from itertools import pairwise

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.layers.tagger import find_chars, get_features, get_lexicon
from spacy_cn_lattice.layers.types import ModelInput
from spacy_cn_lattice.lexicon.lattice import build_lattice
from spacy_cn_lattice.lexicon.normalize import build_normalizer
from spacy_cn_lattice.lexicon.patterns import KINDS, match_patterns


def find_codes(*texts):
    batch = join_texts(texts)
    found = match_patterns(build_normalizer()(batch.codes), batch.offsets)
    return [("".join(texts)[start:end], KINDS[kind]) for start, end, kind in found]


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("13812345678", "mobile"),
        ("＋８６ １３８－１２３４－５６７８", "mobile"),
        ("(021)6234 5678", "landline"),
        ("11010519491231002X", "checked resident"),
        ("110105194912310021", "resident"),
        ("4111 1111 1111 1111", "checked card"),
        ("4111111111111112", "card"),
        ("Su.Nian@example.com", "email"),
        ("https://example.com/a?b=1", "url"),
        ("example.cn", "url"),
        ("20240318", "day"),
        ("SF1234567890", "code"),
        ("138123456789", "code"),
    ],
)
def test_a_code_is_found_whole(code, kind):
    assert find_codes(f"请看{code}。") == [(code, kind)]


def test_a_code_ends_where_the_next_begins():
    assert find_codes("http://a.org，me@a.org") == [("http://a.org", "url"), ("me@a.org", "email")]
    assert ("18092837146", "mobile") in find_codes("1单元230218092837146")


def test_no_code_crosses_texts():
    assert find_codes("138123", "45678") == []


@pytest.fixture(scope="module")
def embed(trained_path):
    model = spacy.load(trained_path).get_pipe("cn_lattice_ner").model
    (layer,) = (f for f in get_features(find_chars(model)) if f.name == "known_names")

    def run(*texts):
        batch = join_texts(texts)
        lattice = build_lattice(get_lexicon(model), batch.codes, batch.offsets)
        Y = layer.predict(ModelInput(lattice))
        return [Y[start:end] for start, end in pairwise(batch.text_offsets)]

    return run


def test_only_the_characters_of_a_name_get_a_vector(embed):
    named, inside = embed("的字节跳动的", "的xtencentx的")
    assert named.any(axis=1).tolist() == [False, True, True, True, True, False]
    assert embed("Tencent")[0].any()
    assert not inside.any()


@given(st.lists(st.lists(st.sampled_from(["字节", "跳动", "Meta", "l", "1381234", "5678", " "]))))
def test_a_text_gets_the_same_in_any_batch(embed, pieces):
    texts = ["字节", *map("".join, pieces)]
    for text, together in zip(texts, embed(*texts), strict=True):
        assert np.array_equal(embed(text)[0], together)


def test_a_name_is_in_the_lattice_until_it_is_removed(nlp):
    ner, text = nlp.get_pipe("cn_lattice_ner"), "去拼多多看看"
    assert (1, 4, "拼多多") in ner.match_words(text)
    ner.remove_words(["拼多多"])
    assert (1, 4, "拼多多") not in ner.match_words(text)
