import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.lexicon.build import build_lexicon
from spacy_cn_lattice.lexicon.edits import Edit, Edits
from spacy_cn_lattice.lexicon.normalize import build_normalizer, encode
from spacy_cn_lattice.lexicon.trie import Trie

texts = st.text("ab𠮷", max_size=30)
words = st.text("ab𠮷", min_size=1, max_size=6)


def search(text, listed):
    bounds = [(i, j) for i in range(len(text)) for j in range(i + 1, len(text) + 1)]
    return [(i, j, listed[text[i:j]]) for i, j in bounds if text[i:j] in listed]


@given(st.lists(words, unique=True, max_size=60), texts, texts)
def test_trie_finds_every_word_within_each_sequence(listed, first, second):
    ids = {word: i for i, word in enumerate(listed)}
    trie = Trie.build("".join(word + "\n" for word in listed))
    offsets = np.cumsum([0, len(first), len(second)])
    found = list(zip(*trie.match(encode(first + second).copy(), offsets), strict=True))
    shifted = [(i + len(first), j + len(first), word) for i, j, word in search(second, ids)]
    assert found == search(first, ids) + shifted


def test_trie_returns_more_matches_than_it_first_made_room_for():
    trie = Trie.build("".join("a" * length + "\n" for length in range(1, 21)))
    assert len(trie.match(encode("a" * 20).copy(), np.array([0, 20])).starts) == 210


@given(st.lists(st.dictionaries(words, st.sampled_from([Edit(), Edit((1,)), None]))), texts)
def test_edits_follow_their_history_and_leave_earlier_versions_alone(history, text):
    versions = [(Edits(), {})]
    for changes in history:
        edits, listed = versions[-1]
        listed = {word: edit for word, edit in (listed | changes).items() if edit}
        versions.append((edits.updated(changes), listed))
    for edits, listed in versions:
        assert edits.match(encode(text).copy(), np.array([0, len(text)])) == search(text, listed)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ＡＢＣ１２Abc", "abc12abc"),
        ("臺灣裡裏發髮", "台湾里里发发"),
        ("a\u3000\tb", "a  b"),
        ("İ㈱😀𠮷", "İ㈱😀𠮷"),
    ],
)
def test_normaliser_maps_one_character_to_one(text, expected):
    assert build_normalizer().normalize_words([text]) == [expected]


def test_normalising_twice_changes_nothing_more():
    normalizer = build_normalizer()
    once = normalizer(np.arange(0x110000, dtype=np.int32))
    np.testing.assert_array_equal(normalizer(once), once)


def test_default_lexicon_has_the_words_of_both_dictionaries():
    lexicon = build_lexicon()
    assert "长江大桥" in lexicon
    assert "长江大" not in lexicon
    assert len(np.unique(lexicon.sources[:-1])) == 3


def test_word_lists_merge_by_normalised_word(tmp_path):
    (tmp_path / "a.txt").write_text("雪梨 5 n\n鴨梨 7 n\nABC 2 nz\n", encoding="utf-8")
    (tmp_path / "b.txt").write_text("鸭梨\tPRODUCT\n", encoding="utf-8")
    lexicon = build_lexicon([tmp_path / "a.txt", tmp_path / "b.txt"])
    assert lexicon.words.split() == ["abc", "雪梨", "鸭梨"]
    assert lexicon.counts.tolist() == [2, 5, 7, 0]
    assert len(set(lexicon.tags)) == 4


def test_an_unknown_source_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'jeiba'.*jieba, pkuseg"):
        build_lexicon(["jeiba"])
