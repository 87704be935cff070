import numpy as np
import pytest
import spacy

from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.lexicon.build import build_lexicon
from spacy_cn_lattice.lexicon.vectors import Reduction, read_vectors

BODY = "香梨 0.5 -1 2e-1\n0 1 2 3\nNew York 4 5 6\n\u3000 7 8 9\n"
WORDS = ["香梨", "0", "New York", "\u3000"]
TABLE = [[0.5, -1, 0.2], [1, 2, 3], [4, 5, 6], [7, 8, 9]]


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "vectors.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("header", ["", "4 3\n"])
@pytest.mark.parametrize(
    "resave",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace("\n", " \n\n"),
        lambda text: text.replace(" ", "\t"),
        lambda text: text.rstrip("\n"),
    ],
)
def test_text_files_as_people_save_them(write, header, resave):
    vectors = read_vectors(write(resave(header + BODY)))
    assert vectors.words == WORDS
    np.testing.assert_allclose(vectors.table[vectors.rows], TABLE)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has 0 vectors"),
        ("5 3\n" + BODY, "header promises 5"),
        (BODY + "梨 1 2\n", "line 5"),
        (BODY + "梨 0.1 0.2 0.3 0.4\n", "line 5"),
        (BODY + "梨 1 nan 2\n", "line 5"),
        ("香梨\n鸭梨\n", "line 1"),
        (BODY.encode("gb18030"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_explained(write, content, message):
    with pytest.raises(InputError, match=rf"vectors\.txt.*{message}"):
        read_vectors(write(content))


def test_a_pipeline_gives_its_vectors(tmp_path):
    nlp = spacy.blank("zh")
    nlp.to_disk(tmp_path)
    with pytest.raises(InputError, match="no table of word vectors"):
        read_vectors(tmp_path)
    for word, vector in zip(WORDS, TABLE, strict=True):
        nlp.vocab.set_vector(word, np.array(vector, np.float32))
    nlp.to_disk(tmp_path)
    vectors = read_vectors(tmp_path)
    assert vectors.words == WORDS
    np.testing.assert_allclose(vectors.table[vectors.rows], TABLE)


def test_missing_vectors_say_how_to_get_some():
    with pytest.raises(InputError, match="spacy download"):
        read_vectors("zh_no_such_pipeline")


def test_the_words_of_vectors_join_the_lexicon(write):
    lexicon = build_lexicon([], vectors=write(BODY))
    assert lexicon.words.split("\n") == ["0", "new york", "香梨", ""]
    own = lexicon.vectors[lexicon.vector_rows[2]]
    np.testing.assert_allclose(own, lexicon.reduction(np.array(TABLE[:1]))[0], atol=1e-5)


def test_character_vectors_join_the_profiles(write):
    lexicon = build_lexicon([], char_vectors=write("梨 1 0\n桃 0 1\n李 1 0\n苹果 1 1\n"))
    pear, peach, plum, other = lexicon.char_profiles[
        lexicon.char_rows.take([ord(char) for char in "梨桃李苹"], mode="clip")
    ]
    assert pear.tolist() == plum.tolist() != peach.tolist()
    assert not other.any()


def test_reduction_keeps_the_directions_that_vary():
    table = np.random.default_rng(0).normal(size=(200, 4)) * [1, 1e-3, 1, 1e-3]
    assert np.abs(Reduction.fit(table, 2).basis[[1, 3]]).max() < 0.01


@pytest.mark.parametrize("name", ["no_header_tiny.txt", "with_header_2081x100.txt"])
def test_published_files(public_data, name):
    path = public_data / "vectors" / name
    n_lines = len(path.read_bytes().splitlines())
    assert len(read_vectors(path).words) == n_lines - name.startswith("with_header")


def test_a_word_that_is_cut_inside_a_character_is_skipped(tmp_path):
    (tmp_path / "a.vec").write_bytes("3 2\n梨 1 0\n".encode() + b"\xe6\xa2 1 1\n" + b"a 0 1\n")
    with pytest.warns(UserWarning, match="skipped 1 words .* line 3"):
        assert read_vectors(tmp_path / "a.vec").words == ["梨", "a"]
