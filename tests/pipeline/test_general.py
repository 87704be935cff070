"""The general pipeline, which is an ordinary one."""

import pickle
import subprocess
import sys

import pytest
import spacy

import spacy_cn_lattice
from spacy_cn_lattice import make_example
from spacy_cn_lattice.layers.pretrained.encoder import WEIGHTS
from spacy_cn_lattice.pipeline.runner import load_pipeline

TEXT = "林知远去年在北京大学工作。"
FOUND = [("林知远", "PER"), ("去年", "DATE"), ("北京大学", "ORG")]


def find(nlp, text=TEXT):
    return [(ent.text, ent.label_) for ent in nlp(text).ents]


@pytest.fixture(scope="module")
def general():
    return spacy_cn_lattice.load()


def test_it_finds_its_seven_labels(general):
    assert find(general) == FOUND
    found = find(general, "下午3点，上海的房租涨了12%，达到5000元。")
    assert found == [("下午3点", "TIME"), ("上海", "LOC"), ("12%", "PERCENT"), ("5000元", "MONEY")]
    assert general.pipe_labels == {
        "cn_lattice_ner": ["PER", "LOC", "ORG", "DATE", "TIME", "MONEY", "PERCENT"]
    }
    assert all(0.5 < ent._.score < 1 for ent in general(TEXT).ents)
    assert find(general, "林知遠去年在北京大學工作。")[2] == ("北京大學", "ORG")


def test_its_file_holds_no_copy_of_the_tables():
    assert (WEIGHTS / "general.pipeline").stat().st_size < 3_000_000


def test_each_copy_has_its_own_words_and_settings(general):
    nlp, text = spacy_cn_lattice.load(), "我们想去满天星看看。"
    nlp.get_pipe("cn_lattice_ner").add_words(["满天星"], label="LOC")
    assert ("满天星", "LOC") in find(nlp, text)
    assert ("满天星", "LOC") not in find(general, text)
    config = {"components": {"cn_lattice_ner": {"spans_key": "names"}}}
    assert len(spacy_cn_lattice.load(config=config)(TEXT).spans["names"]) == 3


def test_it_saves_whole_and_can_be_sourced_and_pickled(general, tmp_path):
    general.to_disk(tmp_path)
    scores = [ent._.score for ent in general(TEXT).ents]
    assert [ent._.score for ent in spacy.load(tmp_path)(TEXT).ents] == scores
    host = spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": "jieba"}}})
    host.add_pipe("cn_lattice_ner", source=general).boundaries = "split"
    assert find(host) == find(pickle.loads(pickle.dumps(general))) == FOUND


def test_it_goes_on_training():
    nlp = spacy_cn_lattice.load()
    nlp.get_pipe("cn_lattice_ner").add_label("PRODUCT")
    examples, optimizer = (
        [make_example(nlp, "香梨很甜", [(0, 2, "PRODUCT")])],
        nlp.resume_training(),
    )
    for _ in range(100):
        nlp.update(examples, sgd=optimizer)
    assert find(nlp, "香梨很甜") == [("香梨", "PRODUCT")]


def test_a_folder_named_general_comes_first(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert find(load_pipeline("general")) == FOUND
    spacy.blank("zh").to_disk("general")
    assert load_pipeline("general").pipe_names == []


@pytest.mark.slow
def test_it_needs_no_torch_and_no_dictionary():
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'jieba', 'opencc']))\n"
        f"import spacy_cn_lattice; assert len(spacy_cn_lattice.load()({TEXT!a}).ents) == 3"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_spacy_packages_it(general, tmp_path):
    general.to_disk(tmp_path / "saved")
    command = ["package", tmp_path / "saved", tmp_path, "--build", "none"]
    subprocess.run([sys.executable, "-m", "spacy", *command], check=True)
    (config,) = tmp_path.glob("zh_cn_lattice_general-*/*/*/config.cfg")
    assert find(spacy.load(config.parent)) == FOUND
