"""Any text, alone or in a batch, of any length."""

from dataclasses import replace

import pytest
import spacy
from hypothesis import example, given
from hypothesis import strategies as st

from spacy_cn_lattice.corpus.examples import get_mentions, get_text
from spacy_cn_lattice.layers.traits import RunHints
from spacy_cn_lattice.tokenizer import CharTokenizer

INVISIBLE = "\u200b\u200d\ufeff\u2060"
pieces = st.sampled_from(
    [
        *[
            "库尔勒",
            "香梨",
            "新疆",
            "阳澄湖大闸蟹",
            "合作社",
            "产自",
            "。",
            "A  股",
            "ＡＢＣ１２",
            "Tea",
        ],
        *[
            " ",
            "  ",
            "\t",
            "\u3000",
            "\n",
            "\r\n",
            "\u2028",
            "\0",
            *INVISIBLE,
            "😀",
            "👨‍👩‍👧",
            "𠮷",
        ],
    ]
)
odd_texts = st.lists(pieces | st.characters(codec="utf-8"), max_size=20).map("".join)


@given(st.lists(odd_texts, max_size=6))
@example(["", " ", "\r\n", "梨", "", "库尔勒\n香梨", "库尔勒香梨\u200b", " 香梨 "])
def test_odd_text_gives_sound_entities_in_any_batch(trained, describe, batch):
    for text, doc in zip(batch, trained.pipe(batch), strict=True):
        assert doc.text == text
        assert describe(doc) == describe(trained(text))
        for ent in doc.ents:
            assert ent.text == text[ent.start_char : ent.end_char]
            assert [ent.text] == ent.text.strip().strip(INVISIBLE).splitlines()
            assert 0 < ent._.score <= 1


def test_a_large_batch_equals_its_texts_to_the_bit(trained, texts, describe):
    assert [describe(doc) for doc in trained.pipe(texts)] == [describe(trained(t)) for t in texts]


@pytest.mark.parametrize("separator", ["\n", "\r\n"])
def test_lines_are_read_apart(load, texts, separator):
    trained = load(consistent=False)
    apart = [(ent.text, ent._.score) for doc in trained.pipe(texts) for ent in doc.ents]
    assert [(ent.text, ent._.score) for ent in trained(separator.join(texts)).ents] == apart


def test_variants_of_a_text_give_the_same_entities(trained, describe):
    expected = describe(trained("2020年,阳澄湖大闸蟹获评a级产品。"))
    assert expected
    assert describe(trained("２０２０年，陽澄湖大閘蟹獲評Ａ級產品。")) == expected


@pytest.fixture
def tag_whole_and_in_windows(texts, monkeypatch):
    def tag(nlp, window):
        text = "".join(texts)
        attrs = nlp.get_pipe("cn_lattice_ner").model.attrs
        traits = attrs["model_traits"]
        assert len(text) < traits.hints.window
        whole = nlp(text)
        monkeypatch.setitem(attrs, "model_traits", replace(traits, hints=RunHints(window, window)))
        return whole, nlp(text)

    return tag


@pytest.mark.parametrize("window", [97, 512])
def test_windows_give_what_one_pass_gives(load, tag_whole_and_in_windows, window):
    nlp = load(candidates_key="all")
    # The running average alone reaches past a window's margin.
    blocks = next(n for n in nlp.get_pipe("cn_lattice_ner").model.walk() if n.name == "dilated_cnn")
    blocks.layers[:] = [block for block in blocks.layers if block.name != "gated_average"]
    whole, windowed = tag_whole_and_in_windows(nlp, window)
    assert get_mentions(windowed.ents) == get_mentions(whole.ents) != []
    assert get_mentions(windowed.spans["all"]) == get_mentions(whole.spans["all"])
    scores = list(whole.spans["all"].attrs["scores"])
    assert list(windowed.spans["all"].attrs["scores"]) == pytest.approx(scores, abs=1e-4)


def test_the_running_average_loses_little_to_windows(trained, tag_whole_and_in_windows):
    whole, windowed = (set(get_mentions(d.ents)) for d in tag_whole_and_in_windows(trained, 97))
    assert len(whole ^ windowed) <= len(whole) / 50


def test_a_long_text_is_tagged_to_its_end(trained):
    doc = trained("当地盛产库尔勒香梨" * 10_000)
    assert [ent.text for ent in doc.ents] == ["库尔勒香梨"] * 10_000


def test_a_text_past_max_length_is_refused(trained):
    with pytest.raises(ValueError, match="max_length"):
        trained("梨" * (trained.max_length + 1))


@pytest.fixture(scope="module")
def stock():
    return spacy.blank("zh")


@given(odd_texts)
def test_tokenizer_equals_spacys_char_segmenter(stock, text):
    ours = CharTokenizer(stock.vocab)(text)
    assert [(t.text, t.whitespace_) for t in ours] == [(t.text, t.whitespace_) for t in stock(text)]


@given(odd_texts)
def test_a_docs_text_is_read_whole(text):
    assert get_text(CharTokenizer(spacy.Vocab())(text)) == text
