"""A text's own names as evidence for the rest of it."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import spacy

import spacy_cn_lattice as cn
from spacy_cn_lattice.documents.consistency import _add_names
from spacy_cn_lattice.documents.definitions import abbreviates, find_short_names
from spacy_cn_lattice.documents.evidence import find_doubts
from spacy_cn_lattice.inference.recognizer import Prediction, Recognizer
from spacy_cn_lattice.recipes.base import load_base
from spacy_cn_lattice.types import Mention, ScoredMention

NER = "cn_lattice_ner"
DATA = Path(__file__).parent.parent / "data"
MARKED = (DATA / "documents" / "ruling.txt").read_text("utf-8")
RULING = re.sub(r"\{\w+ |\}", "", MARKED)
JUDGMENT = (
    "被告人X，男，1985年出生。经查，X先生与苏念相识。"
    "事后X分得赃款，并由X望风。责令X退赔，X未作答复。"
)
DEFINED = (
    "云岭细胞基因工程股份有限公司（以下简称“云细”或“公司”）成立已久。公司认为，云细的技术可靠。"
)


def load(**settings):
    return cn.load(config={"components": {NER: settings}})


@pytest.fixture(scope="module")
def general():
    return cn.load()


def list_names(doc):
    return [(ent.text, ent.label_) for ent in doc.ents if ent.label_ in ("PER", "ORG")]


def find(nlp, *texts):
    return list(nlp.get_pipe(NER).find_mentions(texts))


def test_a_rulings_names_are_found_in_every_place(general):
    names = [(name, label) for label, name in re.findall(r"\{(PER|ORG) (.*?)\}", MARKED)]
    assert list_names(general(RULING)) == names


# An everyday word is left where its own context is against it, as in 由高远望风.
@pytest.mark.parametrize(("name", "least"), [("高远", 5), ("安然", 5), ("时光明", 6)])
def test_a_name_that_is_clear_in_one_place_is_found_in_the_others(general, name, least):
    text = JUDGMENT.replace("X", name)
    assert list_names(general(text)).count((name, "PER")) >= least
    assert list_names(load(consistent=False)(text)).count((name, "PER")) < least


def test_a_lone_sentence_is_read_once(general):
    text = JUDGMENT.replace("X", "高远").replace("。", "，")
    assert find(general, text) == find(load(consistent=False), text)


@pytest.mark.parametrize(
    "marked",
    [
        # An everyday word, as a name and as itself.
        "{苹果公司}发布了新手机，{苹果}的股价上涨。他买了两斤苹果。",
        "美国科技公司{苹果}宣布裁员。{苹果}首席执行官表示遗憾。他午饭吃了一个苹果。果园里的苹果熟了。",
        "{联想}收购了这家公司，{联想}总裁出席了仪式。他联想到了童年。",
        "记者{高峰}报道。{高峰}说，道路已经恢复。早上是出行高峰。用电高峰即将到来。",
        "被告人{白云}，女，1985年出生。{白云}说她不知情。天上飘着几朵白云。责令{白云}退赔。",
        "被告人{方圆}，男，1985年出生。{方圆}先生很生气。方圆十里没有人家。由{方圆}望风。",
        "被告人{方明}，男，1985年出生。事后{方明}分得赃款。双方明确表示没有异议，警方明知此事。",
        # Names that differ by a character, and a name that took one in.
        "被告人{张某某}，女。被告人{张某}，男。{张某}将车卖给{张某甲}。{张某某}的丈夫{张某}作证。",
        "被告人{李建国}，男。被告人{李建}，男。{李建}望风，{李建国}撬锁。{李建国}家中查获赃物。",
        "被告人{王飞}，男，汉族。{王飞}到案后如实供述。从{王飞}处扣押手机一部。",
    ],
)
def test_the_model_weighs_the_evidence(general, marked):
    text = marked.replace("{", "").replace("}", "")
    for m in reversed(find(general, text)[0]):
        if m.label in ("PER", "ORG"):
            text = f"{text[: m.start]}{{{text[m.start : m.end]}}}{text[m.end :]}"
    assert text == marked


def test_nothing_is_shared_between_texts_or_threads(general):
    texts = [RULING, JUDGMENT.replace("X", "高远"), "责令高远退赔。", DEFINED, DEFINED[-8:]]
    alone = [find(general, text)[0] for text in texts]
    assert find(general, *texts) == alone
    with ThreadPoolExecutor(4) as pool:
        assert [found for [found] in pool.map(lambda t: find(general, t), texts * 3)] == alone * 3
    in_docs = [[(e.start_char, e._.score) for e in doc.ents] for doc in general.pipe(texts)]
    assert in_docs == [[(m.start, m.score) for m in found] for found in alone]


def test_a_defined_short_name_is_found_and_gets_its_full_names_id():
    nlp = cn.load()
    nlp.get_pipe(NER).add_words([DEFINED[:14]], "ORG", kb_ids=["C1"])
    found = [(ent.text, ent.kb_id_) for ent in nlp(DEFINED).ents]
    assert found == [(DEFINED[:14], "C1"), ("云细", "C1"), ("云细", "C1")]
    nlp.get_pipe(NER).add_words(["云细"], "ORG", kb_ids=["C2"])
    assert [ent.kb_id_ for ent in nlp(DEFINED).ents] == ["C1", "C2", "C2"]


def test_a_users_label_is_not_overruled():
    nlp, off = cn.load(), load(consistent=False)
    for pipeline in (nlp, off):
        pipeline.get_pipe(NER).add_words(["云细"], "LOC")
    assert find(nlp, DEFINED) == find(off, DEFINED)


def test_new_mentions_are_candidates_and_no_surer_than_their_evidence():
    text = JUDGMENT.replace("X", "高远")
    doc = load(candidates_key="all")(text)
    group = doc.spans["all"]
    scores = {
        (s.start, s.end, s.label_): p for s, p in zip(group, group.attrs["scores"], strict=True)
    }
    assert len(scores) == len(group)
    assert [scores[e.start, e.end, e.label_] for e in doc.ents] == pytest.approx(
        [e._.score for e in doc.ents]
    )
    [first], [second] = find(load(consistent=False), text), find(cn.load(), text)
    new = set(second) - set(first)
    assert new
    for start, end, _, score, _ in new:
        assert score < max(m.score for m in first if text[start:end] in text[m.start : m.end])
    assert find(load(threshold=0.8), text) == [[m for m in second if m.score >= 0.8]]


def test_only_a_few_characters_are_read_again(general, monkeypatch):
    sizes, predict = [], Recognizer.predict

    def count(self, batch, *arguments, **options):
        sizes.append(len(batch.codes))
        return predict(self, batch, *arguments, **options)

    monkeypatch.setattr(Recognizer, "predict", count)
    find(general, "苏念去了杭州。")
    find(general, DEFINED + "天气很好。" * 200)
    assert sizes[:2] == [7, len(DEFINED) + 1000]
    assert 0 < sum(sizes[2:]) < 50


@pytest.mark.parametrize(
    ("text", "mentions", "doubted"),
    [
        ("孟宪进说，孟宪进来了", [(0, 3, 0.6), (5, 7, 0.9)], [(5, 8)]),
        ("张某说，张某某来了", [(0, 2, 0.9), (4, 7, 0.99)], []),
        ("王飞说，王飞以为", [(0, 2, 0.98), (4, 7, 0.7)], [(4, 6)]),
        ("ann说，anna和ann来了", [(0, 3, 0.9)], [(10, 13)]),
        ("礼貌，礼貌，礼貌", [(0, 2, 0.3)], []),
        ("礼貌，礼貌，礼貌", [(0, 2, 0.3), (3, 5, 0.3)], [(6, 8)]),
        ("云细，云细，云细", [(0, 2, 0.3)], [(3, 5), (6, 8)]),
        ("上海，上海市政府", [(0, 2, 0.9), (3, 8, 0.97)], []),
    ],
)
def test_which_places_are_in_doubt(general, text, mentions, doubted):
    found = [ScoredMention(start, end, "PER", score) for start, end, score in mentions]
    doubts = find_doubts(text, found, general.get_pipe(NER)._get_recognizer())
    assert [doubt[:2] for doubt in doubts] == doubted


@pytest.mark.parametrize(("nests", "left"), [(False, []), (True, [(0, 6), (2, 3)])])
def test_a_new_name_displaces_only_what_cannot_stand_with_it(nests, left):
    old = [ScoredMention(*bounds, "LOC", 0.5) for bounds in [(0, 6), (1, 3), (2, 3), (2, 5)]]
    weak, sure = ScoredMention(2, 4, "PER", 0.6), ScoredMention(2, 5, "PER", 0.8)
    mentions, candidates = _add_names([weak, sure], Prediction(old, old), nests)
    assert mentions == sorted([sure, *(m for m in old if m[:2] in left)])
    scores = {m[:3]: 0.5 if m[:2] in left else 0.1 for m in old} | {sure[:3]: 0.8}
    assert {m[:3]: m.score for m in candidates} == pytest.approx(scores)


def test_no_name_is_found_across_a_line_break():
    nlp = load(unwrap=False)
    [found] = find(nlp, "Steve Jobs先生来了。Steve Jobs说，很好。Steve\nJobs")
    assert [m[:2] for m in found if m.start < 16] == [(0, 10), (15, 25)]
    assert not [m for m in found if m.start <= 35 < m.end]


@pytest.mark.parametrize(
    ("definition", "names"),
    [
        ("（以下简称澄海公司）与", ["澄海公司"]),
        ("（以下简称“澄海”、“公司”或“本公司”）", ["澄海", "公司", "本公司"]),
        ("(下称：澄海或甲方)", ["澄海", "甲方"]),
        ("，简称澄海，是", ["澄海"]),
        ("（股票代码：600001，以下简称「澄海」）", ["澄海"]),
        ("后称其不知情。", []),
        ("的项目（以下简称“一期”）", []),
    ],
)
def test_definitions(definition, names):
    text = "上海澄海公司" + definition
    assert [
        text[start:end] for start, end, _ in find_short_names(text, [Mention(0, 6, "ORG")])
    ] == names


def test_a_role_is_no_name():
    shorts = ["澄海公司", "CHJS", "公司", "本公司", "上市公司", "甲方", "本次交易"]
    assert [short for short in shorts if abbreviates(short, "上海澄海建设有限公司")] == shorts[:2]
    assert abbreviates("贵州茅台", "贵州茅台酒股份有限公司") and abbreviates("本钢", "本溪钢铁集团")
    assert not (abbreviates("贵行", "贵阳银行") or abbreviates("本次交易", "上海证券交易所"))


@pytest.mark.parametrize("name", ["format_1", "format_2", "cc6bc76/nested"])
def test_an_earlier_releases_pipeline_has_both_off_until_they_are_set(name, tmp_path):
    spacy.load(DATA / "pipelines" / name).to_disk(tmp_path)
    assert spacy.load(tmp_path).get_pipe(NER)._get_reader() == (False, False)
    nlp = spacy.load(tmp_path, config={"components": {NER: {"consistent": True, "unwrap": True}}})
    assert nlp.get_pipe(NER)._get_reader() == (True, True)


def test_a_model_trained_from_such_a_base_has_both_on():
    base = load_base(DATA / "pipelines" / "format_2")
    assert base.start(base.nlp.config, {"LOC"}).get_pipe(NER)._get_reader() == (True, True)
    assert base.ner._get_reader() == (False, False)
