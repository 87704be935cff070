"""The component among other tokenizers and components."""

from itertools import pairwise

import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.pipeline.split import split_tokens

TEXT = "库尔勒香梨产自新疆。"


def get_entities(doc):
    return [(ent.text, ent.label_) for ent in doc.ents]


def get_tokens(doc):
    return [token.text_with_ws for token in doc]


@pytest.fixture(params=["char", "jieba", "pkuseg"])
def host(request):
    if request.param == "pkuseg":
        pytest.importorskip("zh_core_web_sm")
        return spacy.load("zh_core_web_sm", exclude=["ner", "parser"])
    return spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": request.param}}})


def test_sourced_into_any_pipeline(host, nlp, trained, texts, describe):
    ner = host.add_pipe("cn_lattice_ner", source=nlp, first=True)
    texts = [*texts, "库尔勒香梨 和  鸭梨\n产自 新疆"]
    for text, doc in zip(texts, host.pipe(texts), strict=True):
        assert get_tokens(doc) == get_tokens(host.make_doc(text))
    assert get_entities(host("新疆的香梨很甜。")) == get_entities(trained("新疆的香梨很甜。"))
    ner.boundaries = "split"
    for text, doc in zip(texts, host.pipe(texts), strict=True):
        assert doc.text == text
        assert describe(doc) == describe(trained(text))


def test_tokens_are_a_constraint_and_split_lifts_it(trained, load):
    def make_doc(nlp):
        return Doc(nlp.vocab, ["库尔勒", "香梨产", "自新疆。"], [False] * 3)

    doc = trained(make_doc(trained))
    assert get_tokens(doc) == ["库尔勒", "香梨产", "自新疆。"]
    splitting = load(boundaries="split")
    doc = splitting(make_doc(splitting))
    assert get_tokens(doc) == ["库尔勒", "香梨", "产", "自", "新疆", "。"]
    assert get_entities(doc) == [("库尔勒香梨", "PRODUCT"), ("新疆", "LOC")]


def test_a_split_keeps_what_the_doc_had(trained):
    doc = Doc(
        trained.vocab,
        ["一二三", "四五", "六七", "八"],
        [True, False, True, False],
        ents=["O", "B-A", "B-B", "O"],
        tags=["a", "b", "c", "d"],
        sent_starts=[True, True, False, True],
    )
    doc.spans["group"] = [Span(doc, 1, 3, "X", kb_id="Q1", span_id="id"), doc[3:4]]
    doc.spans["group"].attrs["note"] = "kept"
    split_tokens(doc, [0, 1, 2, 3, 4, 5, 9])
    assert get_tokens(doc) == ["一", "二", "三 ", "四", "五", "六七 ", "八"]
    assert get_entities(doc) == [("四五", "A"), ("六七", "B")]
    assert "".join(token.tag_ for token in doc) == "aaabbcd"
    assert [sentence.text for sentence in doc.sents] == ["一二三", "四五六七", "八"]
    spans = [(s.text, s.label_, s.kb_id_, s.id_) for s in doc.spans["group"]]
    assert spans == [("四五六七", "X", "Q1", "id"), ("八", "", "", "")]
    assert doc.spans["group"].attrs == {"note": "kept"}


def test_a_split_keeps_a_parse_whole(trained):
    words = ["一二", "三四", "五六"]
    doc = Doc(trained.vocab, words, [False] * 3, heads=[1, 1, 1], deps=["nsubj", "ROOT", "dobj"])
    split_tokens(doc, [1, 3, 5])
    assert [token.head.i for token in doc] == [2, 0, 2, 2, 2, 4]
    assert [token.dep_ for token in doc] == ["nsubj", "dep", "ROOT", "dep", "dobj", "dep"]
    assert len(list(doc.sents)) == 1


def test_split_refuses_a_doc_past_its_limit(load):
    nlp = load(boundaries="split")
    with pytest.raises(ValueError, match="up to 100,000 characters"):
        nlp(Doc(nlp.vocab, ["库尔勒香梨"] * 20_001, [False] * 20_001))


@pytest.mark.parametrize("overwrite", [False, True])
def test_entities_of_a_ruler(load, overwrite):
    nlp = load(overwrite=overwrite)
    ruler = nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "FRUIT", "pattern": "香梨", "id": "pear"}])
    doc = nlp(TEXT)
    if overwrite:
        assert get_entities(doc) == [("库尔勒香梨", "PRODUCT"), ("新疆", "LOC")]
        assert not any(token.ent_id for token in doc)
    else:
        assert get_entities(doc)[-2:] == [("香梨", "FRUIT"), ("新疆", "LOC")]
        assert (doc.ents[-2].id_, doc.ents[-2]._.score) == ("pear", None)


def test_overwriting_leaves_no_stale_score(load):
    nlp = load(overwrite=True)
    doc = nlp.make_doc(TEXT)
    doc.ents = [Span(doc, 5, 7, "VERB")]
    doc.ents[0]._.score = 0.5
    assert nlp(doc)[5:7]._.score is None


@pytest.mark.parametrize("settings", [{}, {"overwrite": True}, {"boundaries": "split"}])
def test_blocked_tokens_stay_blocked(load, settings):
    nlp = load(**settings)
    doc = nlp.make_doc(TEXT)
    doc.set_ents([], blocked=[doc[7:9]], default="unmodified")
    doc = nlp(doc)
    assert get_entities(doc) == [("库尔勒香梨", "PRODUCT")]
    assert [(token.ent_iob, token.ent_type) for token in doc[7:9]] == [(3, 0), (3, 0)]


def test_no_entity_crosses_a_set_sentence_boundary(trained):
    doc = trained.make_doc(TEXT)
    doc[3].is_sent_start = True
    doc = trained(doc)
    assert doc.ents
    assert not any(ent.start < 3 < ent.end for ent in doc.ents)


def test_spans_key_writes_a_group_and_leaves_entities_alone(load, trained, describe):
    nlp = load(spans_key="names")
    doc = nlp.make_doc(TEXT)
    doc.ents = [Span(doc, 3, 5, "FRUIT")]
    group = nlp(doc).spans["names"]
    expected = describe(trained(TEXT))
    assert [(s.start_char, s.end_char, s.label_) for s in group] == [m[:3] for m in expected]
    assert group.attrs["scores"] == pytest.approx([m[3] for m in expected])
    assert get_entities(doc) == [("香梨", "FRUIT")]
    assert len(nlp("").spans["names"]) == 0


def test_candidates_overlap_and_include_the_entities(load, texts):
    n_overlaps = 0
    for doc in load(candidates_key="maybe").pipe(texts):
        group = doc.spans["maybe"]
        keys = [(span.start, span.end, span.label_) for span in group]
        scores = dict(zip(keys, group.attrs["scores"], strict=True))
        assert all(0.0099 <= score <= 1 for score in scores.values())
        for ent in doc.ents:
            assert scores[ent.start, ent.end, ent.label_] == pytest.approx(ent._.score)
        n_overlaps += sum(first.end > second.start for first, second in pairwise(group))
    assert n_overlaps


def test_scores_survive_a_docbin(load, describe):
    nlp = load(candidates_key="maybe")
    doc = nlp(TEXT)
    data = DocBin(docs=[doc], store_user_data=True).to_bytes()
    (copy,) = DocBin(store_user_data=True).from_bytes(data).get_docs(nlp.vocab)
    assert describe(copy) == describe(doc)
    assert list(copy.spans["maybe"].attrs["scores"]) == list(doc.spans["maybe"].attrs["scores"])


@pytest.mark.parametrize(
    "settings",
    [{"boundaries": "words"}, {"threshold": 50.0}, {"spans_key": "a", "candidates_key": "a"}],
)
def test_a_bad_setting_is_named(load, settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        load(**settings)
