import numpy as np
import pytest

from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.lexicon.build import build_lexicon
from spacy_cn_lattice.lexicon.edits import Edit
from spacy_cn_lattice.lexicon.lattice import build_lattice
from spacy_cn_lattice.lexicon.normalize import decode
from spacy_cn_lattice.training.augment import make_augmenter, make_consistent_augmenter


def test_an_invented_name_keeps_its_place_and_is_listed():
    text, mentions = join_texts(["库尔勒香梨产自京"]), np.array([[0, 5, 1], [7, 8, 0]])
    augmenter, lexicon = make_augmenter(hint_rate=0, invented_name_rate=1), build_lexicon([])
    np.random.seed(0)
    text, invented = augmenter.invent_names(text, mentions, lexicon)
    name, rest = decode(text.codes[:5]), decode(text.codes[5:])
    assert name != "库尔勒香梨" and set(name) <= set("库尔勒香梨京")
    assert rest == "产自京"
    lattice = augmenter.add_hints(build_lattice(lexicon, text.codes, text.offsets), invented)
    assert lattice.added == [(0, 5, Edit((1,)))]


def test_noise_follows_the_gradient_for_the_same_distance_in_each_sequence():
    text = join_texts(["一二三四", "五", "六"])
    gradient = np.array([[0, 0], [3, -4], [0, 0], [0, 0], [1e-3, 0], [0, 0]], np.float32)
    noise = make_augmenter(adversarial_noise=0.5).aim_noise(gradient, text.offsets)
    np.testing.assert_allclose(noise[[1, 4, 5]], [[0.6, -0.8], [0.5, 0], [0, 0]], rtol=1e-5)


def test_consistent_noise_moves_every_character_as_far():
    gradient = np.array([[1e-3, 0], [3, -4], [0, 0]], np.float32)
    noise = make_consistent_augmenter(adversarial_noise=0.5).aim_noise(gradient, np.array([0, 3]))
    np.testing.assert_allclose(noise, [[0.5, 0], [0.3, -0.4], [0, 0]], rtol=1e-5)


def test_texts_are_joined_but_lines_are_not():
    text = join_texts(["一二", "", "三\n四", "五"])
    assert make_augmenter(join_rate=1.0).join_sequences(text).tolist() == [0, 3, 4, 6]
    assert make_augmenter(join_rate=0.0).join_sequences(text).tolist() == [0, 2, 3, 4, 5, 6]


def test_a_rate_is_a_share():
    with pytest.raises(InputError, match="join_rate"):
        make_augmenter(join_rate=20)
    with pytest.raises(InputError, match="hint_rate"):
        make_augmenter().hint_rate = -1
