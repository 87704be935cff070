import csv

import pytest

from spacy_cn_lattice.cli.expand import parse_seeds
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.lexicon.wordlists import read_word_list
from spacy_cn_lattice.mining.details import find_details, read_templates
from spacy_cn_lattice.mining.expansion import expand
from spacy_cn_lattice.mining.namelists import format_rows
from spacy_cn_lattice.mining.units import cut_units

SEEDS = {"PRODUCT": ["香梨", "鸭梨"], "LOC": ["广西", "四川"]}


@pytest.fixture(scope="module")
def names(sample):
    return expand((record.text for record in sample["train"]), SEEDS, top=20).names


def test_most_names_have_their_class(names, sample):
    gold = {(r.text[start:end], label) for r in sample["train"] for start, end, label in r.mentions}
    found = [(name.text, name.label) for name in names]
    assert ("雪花梨", "PRODUCT") in found
    assert {label for _, label in found} == set(SEEDS)
    assert sum(pair in gold for pair in found) / len(found) > 0.5


def test_names_are_new_and_come_best_first_with_evidence(names):
    texts = [name.text for name in names]
    assert len(set(texts)) == len(texts) and not set(texts) & {"香梨", "鸭梨", "广西", "四川"}
    assert [n.confidence for n in names] == sorted((n.confidence for n in names), reverse=True)
    assert all(0 < n.confidence < 1 and "X" in n.template and n.text in n.sentence for n in names)


def test_a_name_in_no_dictionary_is_found_whole():
    frames = ["他在{}工作。", "我们参观了{}的车间。", "据{}介绍，销量很好。"]
    firms = ["青禾机电", "远帆纺织", "砺川沄舟精工"]
    texts = [frame.format(firm) for frame in frames for firm in firms] + ["今天天气很好。"] * 5
    assert expand(texts, {"ORG": firms[:2]}).names[0].text == "砺川沄舟精工"


def test_vectors_break_a_tie(tmp_path):
    texts = [f"他买了{thing}。" for thing in ("苹果", "香蕉", "橘子", "葡萄")] * 3
    for near, far in (("葡萄", "橘子"), ("橘子", "葡萄")):
        (tmp_path / "v.txt").write_text(f"苹果 1 0\n香蕉 1 0\n{near} 1 0\n{far} 0 1\n", "utf-8")
        assert (
            expand(texts, {"A": ["苹果", "香蕉"]}, vectors=tmp_path / "v.txt").names[0][0] == near
        )


@pytest.mark.parametrize("text", ["香梨", "香梨。", "香梨、香梨、", "《香梨》", "𠮷 香梨 😀"])
def test_tiny_texts_give_no_wrong_result(text):
    assert all(name.text in text for name in expand([text], {"A": ["香梨"]}).names)


def test_missing_seeds(raw, invoke):
    result = invoke("expand", raw, "--seeds", "香梨,榴莲糖", "--top", 3)
    assert "榴莲糖 never occurs" in result.stderr
    assert [line.split("\t")[1] for line in result.stdout.splitlines()] == ["ENTITY"] * 3
    with pytest.raises(InputError, match="No seed occurs"):
        invoke("expand", raw, "--seeds", "榴莲糖")


def test_seeds_as_people_type_them():
    assert parse_seeds(["A＝香梨， 鸭梨、", "B=广西；A=雪花梨"]) == {
        "A": ["香梨", "鸭梨", "雪花梨"],
        "B": ["广西"],
    }
    with pytest.raises(InputError, match="Write it as"):
        parse_seeds(["A="])
    with pytest.raises(InputError, match="both A and B"):
        expand(["香梨"], {"A": ["香梨"], "B": ["香梨"]})


def test_the_output_is_a_word_list(raw, invoke, tmp_path):
    path = tmp_path / "names.tsv"
    invoke("expand", raw, "--seeds", "PRODUCT=香梨,鸭梨", "--details", "-o", path)
    words = read_word_list(path)
    assert not words.damaged and {entry.label for entry in words.entries} == {"PRODUCT"}
    assert {entry.word: dict(entry.details) for entry in words.entries}["雪花梨"]["class"] == "梨"


def test_a_cell_is_never_a_formula():
    lines = format_rows([["香梨", "=1+1", '"a"']]).splitlines()
    assert list(csv.reader(lines, delimiter="\t")) == [["香梨", "'=1+1", '"a"']]


def test_details():
    texts = ["雪花梨，又名象牙梨、雪梨，产于河北赵县，味道清甜，被誉为“天下第一梨”。鸭梨产自泊头。"]
    found = find_details(cut_units(texts), ["雪花梨", "鸭梨"], read_templates())
    assert found == {
        "雪花梨": {
            "class": "梨",
            "origin": "河北赵县",
            "flavour": "清甜",
            "subtitle": "天下第一梨",
            "aliases": "象牙梨|雪梨",
        },
        "鸭梨": {"class": "梨", "origin": "泊头"},
    }


def test_details_go_to_the_subject_and_a_person_has_no_class():
    texts = ["赵县的农民很勤劳，被誉为“梨乡状元”。", "李小龙和王云龙来到通州市、杭州市。"]
    names = ["赵县", "李小龙", "王云龙", "通州市", "杭州市"]
    found = find_details(cut_units(texts), names, read_templates())
    assert found == {name: {"class": "市"} if "市" in name else {} for name in names}


def test_a_users_templates(tmp_path):
    path = tmp_path / "templates.txt"
    path.write_text("# 价格\r\nprice：X每斤Y\r\n", "utf-8-sig")
    found = find_details(cut_units(["香梨每斤五元。"]), ["香梨"], read_templates(path))
    assert found == {"香梨": {"price": "五元"}}
    path.write_text("\nprice: X每斤\n", "utf-8")
    with pytest.raises(InputError, match="line 2"):
        read_templates(path)
    path.write_text("# 价格\n", "utf-8")
    with pytest.raises(InputError, match="no templates"):
        read_templates(path)


def test_a_name_that_recurs_in_the_templates_leads():
    texts = [f"他患有{name}。" for name in ("肺炎", "糖尿病", "哮喘")] * 3 + ["细菌性肺炎很常见。"]
    names = expand(texts, {"A": ["肺炎", "糖尿病"]}).names
    assert names[0].text == "哮喘" and "细菌性肺炎" in [name.text for name in names]
