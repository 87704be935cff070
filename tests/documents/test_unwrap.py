"""Which white space is layout, and what reading through it does."""

import re
import warnings
from bisect import bisect_left, bisect_right
from pathlib import Path

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

import spacy_cn_lattice as cn
from spacy_cn_lattice.documents.reader import DocumentReader
from spacy_cn_lattice.documents.unwrap import find_gaps, join_wraps
from spacy_cn_lattice.errors import GoldWarning
from spacy_cn_lattice.layers.tagger import get_lexicon
from spacy_cn_lattice.training.batcher import configure_batcher
from spacy_cn_lattice.types import Mention, Record

NER = "cn_lattice_ner"
PROSE = (
    "独立财务顾问认为，青禾细胞基因工程股份有限公司已按约定向交易对方支付了全部现金对价，合计两亿元，"
    "标的资产的过户手续由公司董事、副总经理兼董事会秘书韩知远负责办理，现已在南京全部完成。"
)
WRAPPED = "标的资产的过户手续由公司董事会秘书韩知\n远负责办理。"


@pytest.fixture(scope="module")
def general():
    return cn.load()


@pytest.fixture(scope="module")
def read(general):
    """Return the text that the model would read."""
    lexicon = get_lexicon(general.get_pipe(NER).model)
    return lambda text: (
        DocumentReader(False, True).unwrap_golds([Record(text, [], [])], lexicon)[0][0].text
    )


def wrap(record, width, separator):
    cuts = list(range(width, len(record.text), width))
    text = separator.join(record.text[i : i + width] for i in [0, *cuts])
    size = len(separator)
    mentions = [
        Mention(
            start + size * bisect_right(cuts, start), end + size * bisect_left(cuts, end), label
        )
        for start, end, label in record.mentions
    ]
    return Record(text, mentions, [])


def list_names(doc):
    return [(ent.text, ent.label_) for ent in doc.ents]


@pytest.mark.parametrize("separator", ["\n", "\r\n", " \n", "  \r\n"])
def test_a_paragraph_wrapped_at_any_width_gives_the_same_mentions(general, separator):
    ner = general.get_pipe(NER)
    [plain] = ner.find_mentions([PROSE])
    assert len(plain) == 4
    for width in range(20, 51):
        text, expected, *_ = wrap(Record(PROSE, [m.mention for m in plain], []), width, separator)
        [found] = ner.find_mentions([text])
        assert [m.mention for m in found] == expected
        assert [m.score for m in found] == [m.score for m in plain]
        assert [(e.start_char, e.end_char, e.label_) for e in general(text).ents] == expected


def test_a_pdfs_text(general):
    marked = (Path(__file__).parent.parent / "data/documents/wrapped.txt").read_text("utf-8")
    names = [(name, label) for label, name in re.findall(r"\{(\w+) (.*?)\}", marked, re.DOTALL)]
    assert list_names(general(re.sub(r"\{\w+ |\}", "", marked))) == names


@pytest.mark.parametrize(
    "text",
    [
        "出席人员：\n林知远\n苏念\n贺长顺\n",
        "上海澄海建设集团有限公司北京第一分公司\n青禾细胞基因工程股份有限公司上海分公司\n以上均已到场。",
        f"关于青禾细胞基因工程股份有限公司的公告\n{PROSE}",
        "# 关于青禾细胞基因工程股份有限公司的公告\n苏念出席了会议。",
        "关于青禾细胞基因工程股份有限公司的公告\n　　苏念出席了会议。",
        "林知远\t上海澄海建设集团有限公司，董事长\n苏念\t青禾细胞基因工程股份有限公司，董事。",
        "| 林知远 | 上海澄海建设集团有限公司 |\n| 苏念 | 青禾细胞基因工程公司。 |",
        "林知远,男,上海澄海建设集团有限公司,北京市\n苏念,女,青禾细胞基因工程股份有限公司,南京",
        "张三：我明天先去北京开会，然后再飞去南京\n李四：好的，那你帮我问问王小明在不在。",
        "1. 通知上海澄海建设集团有限公司，以及林知远\n2. 通知苏念。",
        "朝辞白帝彩云间，千里江陵一日还\n两岸猿声啼不住，轻舟已过万重山。",
        "标的资产的过户手续由公司董事会秘书韩知远\n\n苏念负责办理。",
        "出席会议的有林知远 苏念 贺长顺等人。",
        "(唐小晴 文林)农用车非法载客，被查处。",
        "今天到了北京 大学生真多，哈哈",
        "林知远 男 上海澄海建设集团有限公司 北京",
    ],
)
def test_what_is_apart_stays_apart(read, text):
    assert read(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "本 院 于 2021 年 受 理 了 本 案 ， 见 New York 。",
            "本院于2021年受理了本案，见New York。",
        ),
        ("审 判 长　王志强\n陪审员　李　敏", "审判长　王志强\n陪审员　李敏"),
        ("青禾细胞基因工 程股份有限公司已付款。", "青禾细胞基因工程股份有限公司已付款。"),
        ("基因工 程公司的董 事韩知 远表示， 已付款。", "基因工程公司的董事韩知远表示，已付款。"),
        (
            "这笔交易是去年秋天在总部签订的，地点是New \r\nYork。",
            "这笔交易是去年秋天在总部签订的，地点是New York。",
        ),
        (
            "1. 通知上海澄海建设集团有限公司的董事林\n   知远。",
            "1. 通知上海澄海建设集团有限公司的董事林知远。",
        ),
        (
            "图为节日的海拉尔市场（新华社驻站记者李\n欣摄）",
            "图为节日的海拉尔市场（新华社驻站记者李欣摄）",
        ),
    ],
)
def test_layout_is_read_through(read, text, expected):
    assert read(text) == expected


pieces = [
    PROSE[:20],
    PROSE[20:41],
    "韩知远",
    "工 程",
    "本 院",
    "New",
    "。",
    "，",
    " ",
    "\n",
    "\r\n",
    "\t",
]
texts = st.lists(st.sampled_from(pieces), max_size=12).map("".join)


@given(st.lists(texts, max_size=4))
def test_only_white_space_is_skipped_and_no_batch_matters(general, batch):
    ner = general.get_pipe(NER)
    for text, found in zip(batch, ner.find_mentions(batch), strict=True):
        gaps = find_gaps(text, get_lexicon(ner.model))
        assert all(text[start:end].isspace() for start, end, _ in gaps)
        assert [found] == list(ner.find_mentions([text]))
        assert [m[:3] for m in found] == [
            (e.start_char, e.end_char, e.label_) for e in general(text).ents
        ]
        assert all(text[m.start : m.end] == text[m.start : m.end].strip() for m in found)


def test_the_setting_turns_it_off(general):
    assert list_names(general(WRAPPED)) == [("韩知\n远", "PER")]
    off = cn.load(config={"components": {NER: {"unwrap": False}}})
    assert not any("\n" in ent.text for ent in off(WRAPPED).ents)


@pytest.mark.parametrize("obstacle", ["sentence", "blocked"])
def test_a_docs_own_boundary_holds_at_a_wrap(general, obstacle):
    doc = general.make_doc(WRAPPED)
    i = WRAPPED.index("\n")
    if obstacle == "sentence":
        doc[i + 1].is_sent_start = True
    else:
        doc.set_ents([], blocked=[doc[i : i + 1]], default="unmodified")
    assert not any("\n" in ent.text for ent in general(doc).ents)


def test_added_words_match_through_a_wrap_and_keep_their_spaces():
    nlp = cn.load()
    nlp.get_pipe(NER).add_words(["韩知远", "苏 念"], "PER", kb_ids=["P1", "P2"])
    assert [ent.kb_id_ for ent in nlp(WRAPPED).ents] == ["P1"]
    assert [ent.kb_id_ for ent in nlp("签字： 苏 念").ents] == ["P2"]


def test_gold_that_crosses_a_wrap_is_learnt():
    spacy.util.fix_random_seed(0)
    nlp = cn.load()
    start = WRAPPED.index("秘书")
    gold = [(start, start + 6, "PER")]
    examples, optimizer = [cn.make_example(nlp, WRAPPED, gold)], nlp.resume_training()
    optimizer.learn_rate = 0.01
    with warnings.catch_warnings():
        warnings.simplefilter("error", GoldWarning)
        for _ in range(20):
            nlp.update(examples, sgd=optimizer)
    assert list_names(nlp(WRAPPED)) == [("秘书韩知\n远", "PER")]


@pytest.mark.parametrize("width", [20, 33, 50])
def test_cutting_a_wrapped_document_into_batches_loses_no_gold(width):
    text, nlp = PROSE * 12, cn.load()
    names = [Mention(*m.span(), "ORG") for m in re.finditer("青禾.*?公司|副总.*?远", text)]
    example = cn.make_example(nlp, *wrap(Record(text, names, []), width, "\n")[:2])
    with warnings.catch_warnings():
        warnings.simplefilter("error", GoldWarning)
        losses = [nlp.update(batch)[NER] for batch in configure_batcher(size=330)([example])]
    assert losses
    assert min(losses) > 0


def test_a_mentions_plain_form():
    names = ["韩知 \r\n远", "2.73 \n亿元", "New\nYork", "20\n15年", "张 三", "iPhone 15"]
    assert [*map(join_wraps, names)] == [
        "韩知远",
        "2.73亿元",
        "New York",
        "2015年",
        "张三",
        "iPhone 15",
    ]
