import pickle

import pytest
import spacy
from spacy.tokens import SpanGroup

from spacy_cn_lattice import make_example
from spacy_cn_lattice.corpus.examples import get_mentions
from spacy_cn_lattice.errors import InputError

NAMES = (
    "鸭梨\tA\t0.9\tX等\t鸭梨等。\tclass=梨\torigin=河北\taliases=白梨\n"
    "龙井\tB\t0.9\tX等\t龙井等。\tclass=茶\n"
)


@pytest.fixture
def blank():
    nlp = spacy.blank("zh")
    nlp.add_pipe("cn_lattice_mln", config={"spans_keys": ["near"]})
    return nlp


@pytest.fixture
def mln(blank):
    return blank.get_pipe("cn_lattice_mln")


def offer(nlp, text, *candidates):
    """Make a Doc as a tagger would leave it, from (start, end, label, score)."""
    doc = nlp.make_doc(text)
    spans = [doc.char_span(*candidate[:3]) for candidate in candidates]
    scores = [candidate[3] for candidate in candidates]
    doc.spans["near"] = SpanGroup(doc, spans=spans, attrs={"scores": scores})
    chosen = [span for span, score in zip(spans, scores, strict=True) if score > 0.5]
    doc.ents = spacy.util.filter_spans(chosen)
    return doc


# Each rule's text, its candidates, and the mention that it adds.
CASES = {
    "same_text": ("蜜果甜，蜜果脆", [(0, 2, "A", 0.99), (4, 6, "A", 0.2)], (4, 6, "A")),
    "repeat": ("蜜果甜，蜜果脆", [(0, 2, "A", 0.99), (4, 6, "A", 0.2)], (4, 6, "A")),
    "alias": ("香梨又名蜜果", [(0, 2, "A", 0.99), (4, 6, "A", 0.2)], (4, 6, "A")),
    "list": ("香梨、蜜果", [(0, 2, "A", 0.99), (3, 5, "A", 0.45)], (3, 5, "A")),
    "listed": ("龙井很香", [(0, 2, "B", 0.05)], (0, 2, "B")),
    "class": ("酥梨很甜", [(0, 2, "A", 0.3)], (0, 2, "A")),
    "attribute": ("白梨很甜", [(0, 2, "A", 0.02)], (0, 2, "A")),
    "majority": ("沙田很远", [(0, 2, "B", 0.3)], (0, 2, "B")),
}


@pytest.mark.parametrize("rule", CASES)
def test_each_rule_changes_the_result(rule, blank, mln, tmp_path):
    (tmp_path / "names.tsv").write_text(NAMES, "utf-8")
    mln.add_names(tmp_path / "names.tsv")
    mln.count_labels([offer(blank, "沙田", (0, 2, "B", 0.9))] * 9)
    text, candidates, added = CASES[rule]
    assert added in get_mentions(mln(offer(blank, text, *candidates)).ents)
    mln.set_weights({rule: 0})
    assert added not in get_mentions(mln(offer(blank, text, *candidates)).ents)


def test_a_string_that_is_seldom_a_name_is_dropped(blank, mln):
    assert mln(offer(blank, "和平", (0, 2, "B", 0.55))).ents
    mln.count_labels([offer(blank, "和平", (0, 2, "B", 0.1))] * 9)
    assert not mln(offer(blank, "和平", (0, 2, "B", 0.55))).ents


def test_a_list_of_mixed_labels_loses_no_entity(blank, mln):
    candidates = [(0, 2, "A", 0.55), (3, 5, "B", 0.55), (6, 8, "A", 0.55)]
    assert len(mln(offer(blank, "香梨、龙井、鸭梨", *candidates)).ents) == 3


def test_mentions_never_overlap(blank, mln):
    doc = mln(offer(blank, "南京市长", (0, 3, "A", 0.6), (2, 4, "B", 0.9), (2, 4, "A", 0.7)))
    assert [(e.text, e.label_, e._.score) for e in doc.ents] == [("市长", "B", pytest.approx(0.9))]


def test_a_users_rule_is_saved_with_the_rest(blank, mln, tmp_path):
    rule = 'firm: 4 char_after(a, "厂") => label(a, "ORG")\r\n'
    (tmp_path / "mine.rules").write_text(rule, "utf-8-sig")
    (tmp_path / "names.tsv").write_text(NAMES, "utf-8")
    mln.add_rules(tmp_path / "mine.rules")
    mln.add_names(tmp_path / "names.tsv")
    mln.count_labels([offer(blank, "沙田", (0, 2, "B", 0.9))])
    blank.to_disk(tmp_path / "saved")
    for nlp in (spacy.load(tmp_path / "saved"), pickle.loads(pickle.dumps(blank))):
        again = nlp.get_pipe("cn_lattice_mln")
        assert (again.weights, again.knowledge) == (mln.weights, mln.knowledge)
        doc = again(offer(nlp, "青禾厂", (0, 2, "ORG", 0.1)))
        assert get_mentions(doc.ents) == [(0, 2, "ORG")]


def test_learning_strengthens_a_rule_that_the_gold_follows(blank, mln):
    text, candidates = "香梨、蜜果", [(0, 2, "A", 0.99), (3, 5, "A", 0.2)]
    examples = [make_example(blank, text, [c[:3] for c in candidates]) for _ in range(3)]
    # A near miss outside any list is wrong, so a lower bar for all would not do.
    examples += [make_example(blank, "蜜果", []) for _ in range(9)]
    for example in examples:
        offered = candidates if example.text == text else [(0, 2, "A", 0.3)]
        example.predicted = offer(blank, example.text, *offered)
    assert len(mln(offer(blank, text, *candidates)).ents) == 1
    assert mln.learn(examples)["list"] > 0.5
    assert len(mln(offer(blank, text, *candidates)).ents) == 2
    assert not mln(offer(blank, "蜜果", (0, 2, "A", 0.2))).ents


def test_thousands_of_mentions(blank, mln):
    candidates = [(3 * i, 3 * i + 2, "A", 0.45 if i % 2 else 0.99) for i in range(2000)]
    assert len(mln(offer(blank, "香梨，" * 2000, *candidates)).ents) == 2000


@pytest.mark.parametrize("keys", [[], ["near"]])
def test_it_follows_a_trained_tagger_with_no_initialize(trained_path, keys):
    nlp = spacy.load(trained_path, config={"components.cn_lattice_ner.candidates_key": "near"})
    texts = ["库尔勒香梨产自新疆。", "", " \n"]
    before = [[(e.text, e.label_, e._.score) for e in nlp(text).ents] for text in texts]
    nlp.add_pipe("cn_lattice_mln", config={"spans_keys": keys})
    assert [[(e.text, e.label_, e._.score) for e in d.ents] for d in nlp.pipe(texts)] == before


def test_mistakes_are_explained(blank, mln):
    with pytest.raises(InputError, match="near"):
        blank("香梨")
    with pytest.raises(InputError, match="no rule 'lists'"):
        mln.set_weights({"lists": 1})
