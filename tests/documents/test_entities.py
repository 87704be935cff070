import re

import pytest
import spacy

import spacy_cn_lattice as cn
from spacy_cn_lattice.documents.masking import mask_entities
from spacy_cn_lattice.errors import InputError


def parse(marked):
    """Read mentions that are marked as {PER 苏念}, or with an id as {PER:P1 苏念}."""
    text, mentions = "", []
    for before, label, kb_id, name in re.findall(r"([^{]*)(?:\{(\w+):?(\w*) ([^}]*)\})?", marked):
        text += before + name
        if name:
            mentions.append((len(text) - len(name), len(text), label, 1.0, kb_id))
    return text, mentions


def list_forms(marked):
    return [[entity.name, *entity.aliases] for entity in cn.list_entities(*parse(marked))]


def mask(marked, *more):
    text, mentions = parse(marked)
    return mask_entities(text, cn.list_entities(text, [*mentions, *more]))


def test_each_thing_comes_once():
    company, person, date, money = cn.list_entities(
        *parse(
            "{ORG:C1 上海澄海建设集团有限公司}（以下简称“{LOC 海建}”）与{PER 韩知 \n远}于"
            "{DATE 二〇二一年八月十八日}签约。{PER 韩知远}在{DATE 2021年8月18日}付给{ORG 海建}"
            "{MONEY 2.73 \n亿元}。"
        )
    )
    assert company[:3] == ("上海澄海建设集团有限公司", "ORG", ["海建"])
    assert [company.kb_id, *(mention.kb_id for mention in company.mentions)] == ["C1"] * 4
    assert (*person[:3], len(person.mentions)) == ("韩知远", "PER", ["韩知 \n远"], 2)
    assert (date.value, date.unit, date.aliases) == ("2021-08-18", "", ["2021年8月18日"])
    assert (money.name, money.value, money.unit) == ("2.73亿元", "273000000", "CNY")


@pytest.mark.parametrize(
    "case",
    [
        "PER 林知远 知远 林",
        "PERSON 唐纳德·特朗普 特朗普",
        "PER 欧阳明月 欧阳 明月",
        "GPE 浙江省杭州市 杭州市 杭州",
        "LOC 广西壮族自治区 广西",
        "ORG 上海澄海建设集团有限公司 澄海公司 澄海集团 澄海建设 澄海",
        "ORG 中国工商银行股份有限公司 工商银行 工行",
        "ORG 北京大学 北大",
        "ORG 北京市海淀区人民法院 海淀区人民法院",
    ],
)
def test_a_short_form_joins_the_one_name_that_it_can_mean(case):
    label, *names = case.split()
    marked = "，".join(f"{{{label} {name}}}" for name in reversed(names))
    assert list_forms(marked) == [[names[0], *reversed(names[1:])]]


@pytest.mark.parametrize(
    "case",
    [
        "PER 林知远 林小红 林",
        "PER 林知远 韩知远 知远",
        "PER 王某 王某某 王某甲 王",
        "PER 张伟明 张伟",
        "LOC 吉林省 吉林市 吉林",
        "LOC 南京路 南京",
        "ORG 中国建设银行 中国银行",
        "ORG 北京大学出版社有限公司 北京大学",
        "ORG 澄海建设有限公司 澄海置业有限公司 澄海公司",
        "ORG 澄海建设有限公司 澄海集团",
        "ORG 澄海建设有限公司 澄海有限公司",
        "ORG 澄海建设有限公司北京分公司 澄海建设有限公司",
        "ORG 上海澄海建设有限公司 上海公司 建设公司",
        "ORG 南京大学 南开大学 南大",
        "ORG 中国外交部 俄罗斯外交部 外交部",
        "MONEY 15元 5元 5美元",
    ],
)
def test_things_in_doubt_stay_apart(case):
    label, *names = case.split()
    assert list_forms("，".join(f"{{{label} {n}}}" for n in names)) == [[name] for name in names]


@pytest.mark.parametrize(
    ("marked", "counts"),
    [
        ("{ORG 苹果}卖{FOOD 苹果}", [1, 1]),
        ("{PER:P1 王伟}、{PER:P2 王伟}和{PER 王伟}", [1, 1, 1]),
        ("{PER:P1 林知远}和{PER:P2 知远}", [1, 1]),
        ("{PER:P1 鲁迅}即{PER:P1 周树人}，{PER 鲁迅}", [3]),
        ("{PER 王明}和{PER 王}母", [1, 1]),
        ("{ORG 青禾集团}（简称甲）和{ORG 澄海集团}（简称甲），{ORG 甲}", [1, 1, 1]),
        ("{MONEY 5元}和约{MONEY 5元}", [1, 1]),
    ],
)
def test_labels_ids_and_context_decide(marked, counts):
    assert [len(entity.mentions) for entity in cn.list_entities(*parse(marked))] == counts


def test_a_doc_gives_its_ents_and_nested_spans_in_characters():
    doc = spacy.blank("en")("Ann Lee paid $5 to Lee")
    doc.ents = [doc.char_span(0, 7, "PERSON"), doc.char_span(13, 15, "MONEY")]
    doc.spans["sc"] = [doc.ents[0], doc.char_span(19, 22, "PERSON")]
    person, money = cn.list_entities(doc)
    assert [mention[:2] for mention in person.mentions] == [(0, 7), (19, 22)]
    assert (person.name, person.aliases, money.value) == ("Ann Lee", ["Lee"], "5")
    as_tagged = [{"start": 0, "end": 7, "label": "PERSON", "text": "Ann Lee", "score": None}]
    for mentions in (doc.ents[:1], as_tagged, [(0, 7, "PERSON")]):
        assert [entity.name for entity in cn.list_entities(doc.text, mentions)] == ["Ann Lee"]


@pytest.mark.parametrize(
    "mentions", [None, [(0, 3, "PER")], [(1, 1, "PER")], [(0, 2)], ["苏念"], [3]]
)
def test_wrong_mentions_are_refused(mentions):
    with pytest.raises(InputError, match="`mentions`"):
        cn.list_entities("苏念", mentions)


@pytest.mark.parametrize(
    ("marked", "masked"),
    [
        ("{PER 苏念}在{LOC 杭州}见{PER 林知远}，{PER 知远}", "[PER1]在[LOC1]见[PER2]，[PER2]"),
        ("苏 \r\n念、苏\u200b念、蘇念和{PER 苏念}", "[PER1]、[PER1]、[PER1]和[PER1]"),
        ("{PER 韩知\n远}说韩知远", "[PER1]说[PER1]"),
        ("{PER 王}先生的王牌", "[PER1]先生的王牌"),
        ("{PER 林知远}，{PER 林}知远", "[PER1]，[PER1]"),
        ("{PER 苏念}{PER 念慈}：苏念慈。", "[PER1][PER2]：[PER1][PER2]。"),
        (
            "{ORG 青禾集团}（简称“禾记”或“公司”）：禾记是公司",
            "[ORG1]（简称“[ORG1]”或“公司”）：[ORG1]是公司",
        ),
        ("{ORG AI}、ａｉ、OpenAI、email", "[ORG1]、[ORG1]、Open[ORG1]、email"),
        ("没有", "没有"),
    ],
)
def test_every_occurrence_is_masked(marked, masked):
    assert mask(marked) == masked


def test_nested_and_crossing_mentions_leave_nothing():
    assert mask("{ORG 北京大学}在北京", (0, 2, "LOC")) == "[ORG1]在[LOC1]"
    assert mask("{LOC 南京市}长江大桥。", (2, 7, "PER")) == "[LOC1][PER1]。"


@pytest.mark.parametrize(
    ("found", "other"),
    [
        ("137-0571-8842", "13705718842"),
        ("13705718842", "137‑0571‑8842"),
        ("13705718842", "137\u202c0571\u202d8842"),
        ("约翰·史密斯", "约翰•史密斯"),
        ("约翰・史密斯", "约翰史密斯"),
        ("葛知远", "葛\ufe00知远"),
    ],
)
def test_what_only_divides_a_name_does_not_hide_it(found, other):
    assert mask(f"{{X {found}}}，即{other}。") == "[X1]，即[X1]。"
