"""The ready pipelines, which are ordinary ones."""

import pickle
import subprocess
import sys
from collections import defaultdict
from statistics import mean

import pytest
import spacy
import srsly
from spacy.displacy.render import DEFAULT_LABEL_COLORS

import spacy_cn_lattice
from spacy_cn_lattice import make_example
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.pipeline.ready import find_ready
from spacy_cn_lattice.pipeline.runner import load_pipeline
from spacy_cn_lattice.types import READY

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


@pytest.mark.parametrize("name", READY)
def test_each_is_small_scored_and_takes_words(name):
    assert find_ready(name).stat().st_size < 3_000_000
    nlp = load_pipeline(name)
    person = nlp(TEXT).ents[0]
    assert person.text == "林知远"
    assert 0.5 < person._.score < 1
    text = "请把材料交给清风徐来。"
    nlp.get_pipe("cn_lattice_ner").add_words(["清风徐来"], label=person.label_)
    assert find(nlp, text) == [("清风徐来", person.label_)]


@pytest.mark.slow
@pytest.mark.parametrize("name", READY[1:])
def test_each_serves_as_a_base(name):
    pairs = [(f"{text}香梨。", {"FRUIT": ["香梨"]}) for text in ("我想吃", "这是", "他买了")]
    with pytest.warns(UserWarning, match="calibrated"):
        nlp = spacy_cn_lattice.train(pairs, base=name, overrides={"training.max_steps": 30})
    assert "FRUIT" in nlp.get_pipe("cn_lattice_ner").labels
    assert find(nlp)[0][0] == "林知远"


def test_another_name_is_refused():
    with pytest.raises(InputError, match="general, fine, ontonotes, personal"):
        spacy_cn_lattice.load("../small")


def test_general_gets_hard_sentences_right(general, repo):
    verdicts = defaultdict(list)
    for row in srsly.read_jsonl(repo / "tests/data/cases/sentences.jsonl"):
        found = [[ent.start_char, ent.end_char, ent.label_] for ent in general(row["text"]).ents]
        verdicts[row["kind"]].append(found == row["label"])
    assert mean(verdict for kind in verdicts.values() for verdict in kind) >= 0.95
    assert [kind for kind, own in verdicts.items() if mean(own) < 0.8] == []


def test_fine_tells_kinds_apart():
    nlp = spacy_cn_lattice.load("fine")
    assert len(nlp.get_pipe("cn_lattice_ner").labels) == 30
    assert find(nlp, "拼多多第三次依据民法典起诉，索赔5万元。") == [
        ("拼多多", "COMPANY"),
        ("第三", "ORDINAL"),
        ("民法典", "LAW"),
        ("5万元", "MONEY"),
    ]


def test_ontonotes_takes_the_place_of_ner_and_is_saved(tmp_path):
    host = spacy.blank("zh", config={"nlp": {"tokenizer": {"segmenter": "jieba"}}})
    text = "苏念住在杭州市区。"
    assert "杭州市区" in [token.text for token in host(text)]
    ner = host.add_pipe("cn_lattice_ner", name="ner", source=spacy_cn_lattice.load("ontonotes"))
    assert len(ner.labels) == 18
    assert set(ner.labels) <= DEFAULT_LABEL_COLORS.keys()
    host.to_disk(tmp_path)
    assert find(spacy.load(tmp_path), text) == [("苏念", "PERSON"), ("杭州", "GPE")]


def test_personal_finds_details_and_leaves_other_numbers():
    details = {
        "PER": "苏念",
        "PHONE": "137 0571 8842",
        "ADDRESS": "杭州市西湖区文三路90号3幢502室",
        "EMAIL": "su.nian@example.com",
        "URL": "https://example.com/u/7",
        "ID": "11010519491231002X",
        "BANK_CARD": "6222021234567890128",
        "PLATE": "浙A·3K52D",
    }
    text = "，".join([*details.values(), "订单号202403180056，共计1280元。"])
    assert find(spacy_cn_lattice.load("personal"), text) == [p[::-1] for p in details.items()]


def test_each_copy_has_its_own_words_and_settings(general):
    nlp, text = spacy_cn_lattice.load(), "满天星很漂亮。"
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
