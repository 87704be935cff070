"""Settings that are changed as attributes are saved, and those that are given at load win."""

import configparser

import numpy as np
import pytest
import spacy
from spacy.tokens import Doc, DocBin, Span

import spacy_cn_lattice as cn
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.pipeline.docs import register_score, write_group, write_outermost
from spacy_cn_lattice.types import ScoredMention

NER = "cn_lattice_ner"


@pytest.fixture
def tiny(repo):
    return spacy.load(repo / "tests/data/pipelines/af17298/default")


@pytest.mark.parametrize("is_sourced", [False, True])
def test_a_saved_pipeline_has_them_in_its_config(tiny, tmp_path, is_sourced):
    nlp = spacy.blank("zh") if is_sourced else tiny
    ner = nlp.add_pipe(NER, source=tiny) if is_sourced else nlp.get_pipe(NER)
    ner.threshold, ner.boundaries, ner.augmenter.join_rate = np.float32(0.5), "split", 0.25
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    ner = loaded.get_pipe(NER)
    assert (ner.threshold, ner.boundaries, ner.augmenter.join_rate) == (0.5, "split", 0.25)
    assert loaded.config["components"][NER]["threshold"] == 0.5
    ner = spacy.load(tmp_path, config={f"components.{NER}.threshold": 0.0}).get_pipe(NER)
    assert (ner.threshold, ner.boundaries) == (0.0, "split")


def test_bytes_carry_them(tiny):
    ner = tiny.get_pipe(NER)
    ner.threshold, ner.boundaries = 0.9, "split"
    config = tiny.config.copy()
    config["components"][NER]["threshold"] = 0.2
    other = spacy.util.load_model_from_config(config).from_bytes(tiny.to_bytes())
    assert (other.get_pipe(NER).threshold, other.get_pipe(NER).boundaries) == (0.2, "split")


def test_the_other_components_save_theirs(tmp_path):
    nlp = spacy.blank("zh")
    vote = nlp.add_pipe("cn_lattice_vote", config={"spans_keys": ["a"]})
    vote.method = "weighted"
    vote.spans_keys.append("b")
    nlp.add_pipe("cn_lattice_mln").spans_keys = ["c"]
    nlp.to_disk(tmp_path)
    (_, vote), (_, mln) = spacy.load(tmp_path).pipeline
    assert (vote.method, vote.threshold, vote.spans_keys) == ("weighted", 0.4, ["a", "b"])
    assert mln.spans_keys == ["c"]


@pytest.mark.parametrize("name", [NER, "cn_lattice_vote", "cn_lattice_mln"])
def test_every_plain_setting_is_watched(name):
    nlp = spacy.blank("zh")
    component = nlp.add_pipe(name, config={} if name == NER else {"spans_keys": ["a"]})
    settings = spacy.util.dict_to_dot(nlp.config["components"][name])
    plain = {key for key in settings if "@" not in key and not key.startswith("model.")}
    assert set(component.SETTINGS) == plain - {"factory"}


def test_a_saved_ready_pipeline_takes_every_spacy_that_the_plugin_does(repo):
    setup = configparser.ConfigParser()
    setup.read(repo / "setup.cfg", "utf-8")
    assert f"\nspacy{cn.load().meta['spacy_version']}\n" in setup["options"]["install_requires"]


def test_rehearsing_says_that_it_would_teach_nothing(tiny):
    with pytest.raises(InputError, match="base=nlp"):
        tiny.rehearse([cn.make_example(tiny, "他在南京。", [])])


def test_two_labels_on_one_span_each_have_their_score(tiny):
    register_score()
    doc = Doc(tiny.vocab, words=list("去白宫"), spaces=[False] * 3)
    mentions = [ScoredMention(1, 3, "LOC", 0.5), ScoredMention(1, 3, "ORG", 0.75)]
    write_group(doc, "sc", mentions)
    write_outermost(doc, mentions, overwrite=False)
    (doc,) = DocBin(docs=[doc], store_user_data=True).get_docs(tiny.vocab)
    assert [span._.score for span in (*doc.spans["sc"], *doc.ents)] == [0.5, 0.75, 0.75]
    Span(doc, 1, 3, "LOC")._.score = 0.25
    assert [span._.score for span in doc.spans["sc"]] == [0.25, 0.75]
