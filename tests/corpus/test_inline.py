"""Formats with a text on each line: YEDDA, People's Daily, chunks and rows."""

import pytest

SAVINGS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n").rstrip("\n"),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("[注]#在[@C#社#ORG*]\n没有\n", "[注]#在[C#社 ORG]|没有"),
        ("林/nr  知远/nr  在/p  [南京/ns  大学/n]nt  。/w\n", "[林知远 PER]在[南京大学 ORG]。"),
        ("[[南京/ns 大学/n]/ntu 附中/n]/nt [/w 1/2/m ]/w\n", "[南京大学附中 ORG][1/2]"),
        ("[南京/ns 路/n]nz 的{de5}/u 苏州/ns 人/n\n", "南京路的[苏州 LOC]人"),
        (
            "林/nr 远/nr 欧阳/nr 青/nr 安娜/nr 玛丽/nr 说/v\n",
            "[林远 PER][欧阳青 PER][安娜 PER][玛丽 PER]说",
        ),
        ("陈/nr 方/nr 知远/nr 和/c 小林/nr 说/v\n", "[陈方知远 PER]和[小林 PER]说"),
        (
            "19980101-01-001-001/m 甲/n\n19980101-01-001-002/m 沪/ns\n19980101-01-002-001/m 乙/n\n",
            "甲\n[沪 LOC]|乙",
        ),
        (
            "林知远/nr 以1/2票加入/o Blue Fern 社/team \n",
            "[林知远 PER]以1/2票加入[Blue Fern 社 team]",
        ),
        ("在/O 北/B-LOC 京/I-LOC\n沪/B-LOC\n", "在[北京 LOC]|[沪 LOC]"),
        ("0\t在\x02北\x02京\tO\x02B-LOC\x02I-LOC\n1\t沪\tB-LOC\n", "在[北京 LOC]|[沪 LOC]"),
        ("text_a\tlabel\n在 北 京\tO B-LOC I-LOC\n", "在[北京 LOC]"),
        ("在 北京\tp ns\tO B-LOC\n", "在[北京 LOC]"),
        ("A   股\tB-X I-X I-X\n", "[A 股 X]"),
        ("在沪\tO B-X\nB 股\tB-X I-X I-X\n", "在[沪 X]|[B 股 X]"),
        ('文本,标签\n"在,""沪",O O O B-LOC\n,\n', '在,"[沪 LOC]'),
        ("他在北京沪\tr-B p-B LOC-B LOC-I ns-B\n", "他在[北京 LOC][沪 LOC]"),
    ],
)
def test_texts_and_spans(read, content, expected, saving):
    assert read(SAVINGS[saving](content)) == (expected, {})


def test_yedda_suggestions_and_nesting(read):
    assert read("[$林#PER*]在[@[@北京#LOC*]大学#ORG*]") == (
        "{林}在[北京大学 ORG]",
        {"SUGGESTED": 1, "NESTED": 1},
    )


def test_yedda_file_without_entities(read):
    assert read("没有实体。\n", "notes.ann") == ("没有实体。", {"BARE": 1})


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("[@沪#LOC*]\n在[@北京\n", "never closed"),
        ("[@沪#LOC*]\n在北京#LOC*]\n", "closes nothing"),
        ("[@沪#LOC*]\n在[@北京#*]\n", "empty label"),
        ("在/p 沪/ns\n在 沪/ns\n", "'在' is not word/tag"),
        ("在/p 沪/ns\n[南京/ns 大学/n\n", "never closed"),
        ("在/p 沪/ns\n南京/ns 大学/n]nt\n", "closes no group"),
        ("在/o 沪/ns\n在/o 北京\n", "'北京' lacks a tag"),
        ("在/o 沪/ns\n在 北京/ns\n", "'在 北京' lacks a tag"),
        ("在沪\tO B-LOC\n在北京\tO B-LOC\n", "2 tags for the 3 units"),
        ("在沪\tO B-LOC\n在北京\n", "lacks its text or its tags"),
        ("在沪\tO B-LOC\n在沪\tO X-LOC\n", "'X-LOC' is not a tag"),
    ],
)
def test_damaged_lines(refusal, content, expected):
    message = refusal(content)
    assert "data.txt, line 2: " in message
    assert expected in message
