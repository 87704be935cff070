import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import spacy
import srsly

from spacy_cn_lattice.cli.init import write_project
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.lexicon.dictionaries import find_in_package
from spacy_cn_lattice.lexicon.segmenter import load_jieba
from spacy_cn_lattice.lexicon.wordlists import Entry
from spacy_cn_lattice.mining.units import cut_units
from spacy_cn_lattice.mining.weak import annotate, gather_names

PLACES = "北京 上海 天津 重庆 广州 深圳 南京 杭州 武汉 成都 西安 沈阳 青岛 厦门"


def list_chars(records, get_spans):
    return {(i, c) for i, r in enumerate(records) for s in get_spans(r) for c in range(*s[:2])}


def test_unlisted_names_are_mostly_unknown_and_other_text_mostly_outside(sample):
    gold = sample["train"]
    names = sorted({(r.text[start:end], label) for r in gold for start, end, label in r.mentions})
    listed = gather_names(Entry(name, label=label) for name, label in names[::2])
    weak = list(annotate([record.text for record in gold], listed))
    assert [record.text for record in weak] == [record.text for record in gold]
    pairs = zip(weak, gold, strict=True)
    verdicts = [mention in truth.mentions for record, truth in pairs for mention in record.mentions]
    assert sum(verdicts) / len(verdicts) > 0.8
    in_gold, labelled = (list_chars(records, lambda r: r.mentions) for records in (gold, weak))
    unknown = list_chars(weak, lambda r: r.unknown)
    outside = list_chars(gold, lambda r: [(0, len(r.text))]) - in_gold
    assert not labelled & unknown
    assert len((in_gold - labelled) & unknown) / len(in_gold - labelled) > 0.7
    assert len(outside - unknown) / len(outside) > 0.5


def test_lists_repeat_and_aliases_count_and_a_conflict_is_unknown(invoke, tmp_path):
    (tmp_path / "raw.txt").write_text("雪花梨，象牙梨。\r\n\r\n赵县，苹果。\r\n", "utf-8-sig")
    (tmp_path / "a.csv").write_text("name,label,aliases\n雪花梨,P,象牙梨\n苹果,P,\n", "utf-8")
    (tmp_path / "b.tsv").write_text("赵县\tLOC\n苹果\tORG\n", "utf-8")
    lists = ["--words", tmp_path / "a.csv", "--words", tmp_path / "b.tsv"]
    result = invoke("annotate", tmp_path / "raw.txt", tmp_path / "out.spacy", *lists)
    assert "苹果" in result.stderr
    first, second = read_corpus(tmp_path / "out.spacy")
    assert first.mentions == [(0, 3, "P"), (4, 7, "P")]
    assert second.mentions == [(0, 2, "LOC")]
    assert any(start <= 3 and end >= 5 for start, end in second.unknown)


def test_an_everyday_word_among_proper_names_is_unknown():
    places = PLACES.split()
    texts = [*(f"他去了{place}。" for place in places), "以经济为主。"]
    *others, last = annotate(texts, dict.fromkeys([*places, "以", "经济"], "LOC"))
    assert [record.mentions for record in others] == [[(3, 5, "LOC")]] * len(places)
    assert not last.mentions
    assert list_chars([last], lambda r: r.unknown) >= {(0, 0), (0, 1), (0, 2)}


def test_a_common_name_that_the_list_lacks_is_unknown():
    places = PLACES.split()[:6]
    texts = [f"他去了{place}。" for place in [*places, *["武汉"] * 200]]
    assert list(annotate(texts, dict.fromkeys(places, "LOC")))[-1].unknown == [(3, 5)]


def test_a_useless_list_is_refused():
    with pytest.raises(InputError, match="No listed name has a label"):
        gather_names([Entry("香梨")])
    with pytest.raises(InputError, match="None of the labelled names occurs"):
        list(annotate(["今天下雨。"], {"香梨": "PRODUCT"}))


@pytest.mark.slow
def test_bootstrap_goes_from_seeds_to_a_wheel(tmp_path, monkeypatch):
    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    overrides = "training.max_steps=200 initialize.components.cn_lattice_ner.lexicon=[jieba]"
    command = [sys.executable, "-m", "spacy", "project", "run", "bootstrap", "."]
    subprocess.run([*command, "--vars.overrides", overrides], check=True, capture_output=True)
    assert "雪花梨\tPRODUCT" in (tmp_path / "corpus/sample_weak/names.tsv").read_text("utf-8")
    metrics = srsly.read_json("metrics/sample_weak/default.json")
    assert metrics["ents_f"] > max(0.6, metrics["matching"]["ents_f"])
    assert (
        spacy.load("training/sample_weak/default/model-best")("我买了鸭梨。").ents[0].text == "鸭梨"
    )
    assert list(tmp_path.glob("packages/*.whl"))


def test_raw_text_needs_no_corpus(raw, invoke, tmp_path, monkeypatch, sample):
    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    shared, seeds = ["--corpus", "mine", "--raw", raw], ["--seeds", "PRODUCT=香梨,鸭梨"]
    names = "--config default --run a --package a --version 1.0.0"
    invoke("project", "check", *shared, *seeds, *names.split())
    invoke("project", "expand", *shared, *seeds)
    assert "no score on them is accuracy" in invoke("project", "annotate", *shared).stdout
    texts = [record.text for record in read_corpus("corpus/mine_weak/test.spacy")]
    assert texts and set(texts) < {record.text for record in sample["train"]}

    run = ["--corpus", "mine_weak", "--run", "a"]
    steps = "training.max_steps=5 initialize.components.cn_lattice_ner.lexicon=[]"
    invoke("project", "train", *run, "--config", "scratch", "--overrides", steps)
    invoke("project", "evaluate", *run, "--package", "a")
    invoke("project", "package", *run, "--package", "a", "--version", "1.0.0")
    wheel = zipfile.ZipFile("packages/zh_a-1.0.0-py3-none-any.whl")
    texts = [wheel.read(n).decode() for n in wheel.namelist() if re.search("meta|META|README", n)]
    written = [*Path("metrics").rglob("*.*"), *Path("training").rglob("meta.json")]
    texts += [path.read_text("utf-8") for path in written]
    assert any("accuracy has not been measured" in text for text in texts)
    assert not re.search(r'"ents_f":|ENTS_F', "".join(texts))


def test_a_complete_list_leaves_only_its_conflicts_unknown(invoke, tmp_path):
    (tmp_path / "raw.txt").write_text("苹果产自赵县和武汉。\n", "utf-8")
    (tmp_path / "a.tsv").write_text("赵县\tLOC\n苹果\tORG\n苹果\tP\n", "utf-8")
    paths = [tmp_path / "raw.txt", tmp_path / "out.spacy", "--words", tmp_path / "a.tsv"]
    invoke("annotate", *paths, "--complete")
    (record,) = read_corpus(tmp_path / "out.spacy")
    assert (record.mentions, record.unknown) == ([(4, 6, "LOC")], [(0, 2)])


def test_units_are_the_words_of_jieba(sample):
    texts = [record.text for record in sample["train"]] + ["a4纸 c++  3.5% t恤at&t,γ射线𠮷"]
    units, jieba = cut_units(texts), load_jieba(find_in_package("jieba", "dict.txt").read_bytes())
    assert [units.words[i] for i in units.ids] == jieba.lcut(units.normalized, HMM=False)
