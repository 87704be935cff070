import pytest

from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.examples import Mention
from spacy_cn_lattice.lexicon.build import build_lexicon
from spacy_cn_lattice.pipeline.augment import make_augmenter
from spacy_cn_lattice.pipeline.gold import Gold
from spacy_cn_lattice.pipeline.text import join_texts


def test_a_swap_keeps_the_labels_and_the_context():
    augmenter = make_augmenter(swap_rate=1.0)
    known = Gold("库尔勒香梨和京", [Mention(0, 5, "PRODUCT"), Mention(6, 7, "LOC")], [])
    augmenter.observe([known], {"PRODUCT": 0, "LOC": 1}, build_lexicon([]))
    gold = Gold("鸭梨产自河北。", [Mention(0, 2, "PRODUCT"), Mention(4, 6, "LOC")], [])
    assert augmenter.swap_names(gold) == (
        "库尔勒香梨产自京。",
        [(0, 5, "PRODUCT"), (7, 8, "LOC")],
        [],
    )


def test_texts_are_joined_but_lines_are_not():
    text = join_texts(["一二", "", "三\n四", "五"])
    assert make_augmenter(join_rate=1.0).join_sequences(text).tolist() == [0, 3, 4, 6]
    assert make_augmenter(join_rate=0.0).join_sequences(text).tolist() == [0, 2, 3, 4, 5, 6]


def test_a_rate_is_a_share():
    with pytest.raises(InputError, match="swap_rate"):
        make_augmenter(swap_rate=20)
