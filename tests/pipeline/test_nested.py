"""The config `nested`, on the sample with each listed place marked inside the longer names too."""

import json
import random
import re

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import fix_random_seed
from typer.testing import CliRunner

from spacy_cn_lattice import make_example
from spacy_cn_lattice.cli import app
from spacy_cn_lattice.corpus import read_corpus, write_corpus
from spacy_cn_lattice.corpus.examples import get_mentions
from spacy_cn_lattice.errors import GoldWarning, InputError
from spacy_cn_lattice.evaluation import evaluate
from spacy_cn_lattice.evaluation.evaluation import score
from spacy_cn_lattice.layers.heads.nested import NestedCRFHead
from spacy_cn_lattice.pipeline.gold import read_gold
from spacy_cn_lattice.pipeline.runner import run_pipeline
from spacy_cn_lattice.training.batcher import configure_batcher
from spacy_cn_lattice.types import Mention, Record, ScoredMention

pytestmark = pytest.mark.xdist_group("nested_sample")
NER, TEXT = "cn_lattice_ner", "库尔勒香梨产自新疆。"
PEAR = [(0, 3, "LOC"), (0, 5, "PRODUCT"), (3, 5, "PRODUCT"), (7, 9, "LOC")]


def add_inner(record):
    words = {"LOC": "库尔勒|赵县|金华|西湖|阳澄湖|广西|四川|苏州|新疆", "PRODUCT": "香梨"}
    inner = {
        Mention(*match.span(), label)
        for label, pattern in words.items()
        for start, end, _ in record.mentions
        for match in re.compile(pattern).finditer(record.text, start, end)
        if match.span() != (start, end)
    }
    return record._replace(overlapping=tuple(sorted(inner)))


def build(repo, name="nested", **overrides):
    config = spacy.util.load_config(repo / "configs" / f"{name}.cfg", overrides=overrides)
    return spacy.util.load_model_from_config(config, auto_fill=True)


@pytest.fixture(scope="module")
def corpus(sample):
    return {split: list(map(add_inner, records)) for split, records in sample.items()}


@pytest.fixture(scope="module")
def path(repo, corpus, tmp_path_factory):
    fix_random_seed(0)
    nlp = build(repo)
    examples = [make_example(nlp, record.text, record.spans) for record in corpus["train"]]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.003
    for _ in range(250):
        nlp.update(random.sample(examples, 16), sgd=optimizer, drop=0.1)
    nlp.to_disk(path := tmp_path_factory.mktemp("nested"))
    return path


@pytest.fixture
def nlp(path):
    return spacy.load(path)


def list_group(doc):
    return get_mentions(doc.spans["sc"])


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).output


def test_all_go_to_the_group_and_the_outermost_to_the_ents(nlp):
    nlp.get_pipe(NER).add_words(["库尔勒"], "LOC", kb_ids=["Q1"])
    doc = nlp(TEXT)
    group, (mentions,) = doc.spans["sc"], nlp.get_pipe(NER).find_mentions([TEXT])
    assert get_mentions(group) == [m.mention for m in mentions] == PEAR
    assert group.attrs["scores"] == pytest.approx([m.score for m in mentions])
    assert [span.kb_id_ for span in group] == ["Q1", "", "", ""]
    assert get_mentions(doc.ents) == PEAR[1::2]
    assert [ent._.score for ent in doc.ents] == [m.score for m in mentions[1::2]]
    assert [m.mention for m in next(run_pipeline(nlp, [TEXT]))] == PEAR


def test_it_learns_inner_mentions_and_both_scorers_count_them(nlp, corpus):
    result = evaluate(nlp, corpus["test"])
    assert result.by_depth["inner"].gold > 5
    assert min(result.by_depth["inner"].r, result.by_depth["outer"].r) > 0.6
    examples = [make_example(nlp, record.text, record.spans) for record in corpus["test"]]
    assert nlp.evaluate(examples)["ents_f"] == pytest.approx(result.micro.f)


def test_a_result_is_the_same_in_any_batch_and_nearly_so_in_floats(nlp, corpus):
    ner, texts = nlp.get_pipe(NER), ["", " ", *(record.text for record in corpus["test"])]
    together = list(ner.find_mentions(texts))
    assert together == [next(ner.find_mentions([text])) for text in texts]
    ner.int8 = False
    pairs = list(zip(together, ner.find_mentions(texts), strict=True))
    assert sum([m[:3] for m in a] == [m[:3] for m in b] for a, b in pairs) > 0.9 * len(pairs)


def test_calibration_changes_only_the_scores(nlp, corpus):
    ner, texts = nlp.get_pipe(NER), [record.text for record in corpus["dev"]]

    def find():
        pairs = zip(corpus["dev"], ner.find_mentions(texts), strict=True)
        found = [(m, m.mention in record.spans) for record, some in pairs for m in some]
        return [m.mention for m, _ in found], sum((m.score - right) ** 2 for m, right in found)

    ner.cfg["temperature"] = 8.0
    before, error = find()
    ner.calibrate(make_example(nlp, record.text, record.spans) for record in corpus["dev"])
    assert find()[0] == before
    assert find()[1] < error


def test_inner_mentions_are_found_across_the_windows_of_a_long_text(nlp):
    (found,) = nlp.get_pipe(NER).find_mentions(["据报道，" + TEXT * 900])
    # The first window ends inside 库尔勒香梨.
    around = [(m.start - 4094, m.end - 4094, m.label) for m in found if 4094 <= m.start < 4104]
    assert around == PEAR
    assert len({m.mention for m in found}) == len(found) > 3500


def test_it_fits_word_tokens_or_splits_them(nlp):
    def make_doc():
        return Doc(nlp.vocab, words=["库尔勒香梨", "产自", "新疆", "。"], spaces=[False] * 4)

    ner = nlp.get_pipe(NER)
    assert set(PEAR[1::2]) <= set(list_group(ner(make_doc())))
    ner.boundaries = "split"
    assert list_group(ner(make_doc())) == PEAR


def test_earlier_entities_stay_and_hide_nothing_from_the_group(nlp):
    doc = nlp.make_doc(TEXT)
    doc.ents = [Span(doc, 0, 3, "KEPT")]
    doc = nlp(doc)
    assert get_mentions(doc.spans["sc"]) == PEAR
    assert get_mentions(doc.ents) == [(0, 3, "KEPT"), *PEAR[2:]]
    nlp.get_pipe(NER).overwrite = True
    assert get_mentions(nlp(doc).ents) == PEAR[1::2]


def test_the_keys_of_the_groups(nlp):
    ner = nlp.get_pipe(NER)
    ner.candidates_key = "sc"
    with pytest.raises(InputError, match="another candidates_key"):
        nlp(TEXT)
    ner.spans_key = "mine"
    doc = nlp(TEXT)
    assert (doc.ents, get_mentions(doc.spans["mine"])) == ((), PEAR)
    assert set(PEAR) <= set(get_mentions(doc.spans["sc"]))


def test_it_learns_a_label_in_itself_two_on_one_span_and_leaves_the_unknown(nlp):
    fix_random_seed(0)
    ner, text = nlp.get_pipe(NER), "云岭省青禾市的梨产自新疆。"
    ner.add_label("GPE")
    spans = [(0, 3, "LOC"), (0, 6, "GPE"), (0, 6, "LOC")]
    examples = [make_example(nlp, text, spans, unknown=[(7, 13)])]
    optimizer = nlp.resume_training()
    optimizer.learn_rate = 0.003
    for _ in range(80):
        nlp.update(examples, sgd=optimizer)
    assert {*spans, (10, 12, "LOC")} <= set(list_group(nlp(text)))
    ner.remove_label("ORG")
    assert set(spans) <= set(list_group(nlp(text)))


def test_odd_gold_gives_a_finite_loss(nlp):
    """Spans that cross at a cut, a deep pile of them, and one over a line break."""
    text = "梨" * 2100 + "甲\n乙"
    spans = [(1000, 1020, "LOC"), (1015, 1030, "ORG"), (2100, 2103, "ORG"), (2100, 2101, "LOC")]
    spans += [(0, end, "LOC") for end in range(1, 30)]
    with pytest.warns(GoldWarning, match="line break"):
        losses = nlp.update([make_example(nlp, text, spans)])
    assert 0 < losses[NER] < 1e6


def test_the_gold_is_read_from_a_spancat_doc_and_survives_the_batcher(nlp):
    spans = [(start + i, end + i, label) for i in range(0, 400, 10) for start, end, label in PEAR]
    reference = nlp.make_doc(TEXT * 40)
    reference.spans["sc"] = [reference.char_span(*span) for span in spans]
    for example in (Example(reference.copy(), reference), make_example(nlp, TEXT * 40, spans)):
        assert read_gold(example, nested=True).spans == spans
        assert read_gold(example).spans == spans[1::2]
        pieces = [piece for batch in configure_batcher(size=99)([example]) for piece in batch]
        golds = [read_gold(piece, nested=True) for piece in pieces]
        names = sorted(gold.text[start:end] for gold in golds for start, end, _ in gold.spans)
        assert len(pieces) > 5
        assert names == sorted(["库尔勒", "库尔勒香梨", "香梨", "新疆"] * 40)


@pytest.mark.parametrize(("n_flat", "is_told"), [(0, True), (100, False)])
def test_a_flat_config_suggests_nested(repo, recwarn, n_flat, is_told):
    nlp = build(repo, "hmm")
    examples = [make_example(nlp, TEXT, PEAR), *[make_example(nlp, TEXT, PEAR[1::2])] * n_flat]
    nlp.initialize(lambda: examples)
    assert any('`config="nested"`' in str(warning.message) for warning in recwarn) == is_told


@pytest.mark.parametrize(
    "settings",
    [{"outer_layers": -1}, {"outer_layers": 0, "inner_layers": 0}, {"min_probability": 2}],
)
def test_bad_settings(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        NestedCRFHead(**settings)


def test_the_commands_carry_nested_spans(path, corpus, tmp_path):
    source, texts = tmp_path / "gold.jsonl", tmp_path / "texts.txt"
    write_corpus(corpus["test"], source)
    n_inner = sum(len(record.overlapping) for record in corpus["test"])
    assert "Problems: 0" in run("convert", source, tmp_path / "gold.spacy", "--strict")
    with pytest.raises(InputError, match="BMES and BIO cannot hold"):
        run("convert", source, tmp_path / "gold.bmes", "--strict")
    assert not (tmp_path / "gold.bmes").exists()
    assert list(read_corpus(tmp_path / "gold.spacy")) == corpus["test"]
    assert re.search(rf"Entities inside another\W+{n_inner} ", run("stats", source))
    output = run("evaluate", path, source, "--json", tmp_path / "metrics.json")
    assert f"Recall on inner names ({n_inner})" in output
    assert json.loads((tmp_path / "metrics.json").read_bytes())["ents_inner"]["gold"] == n_inner
    texts.write_text(TEXT, "utf-8")
    run("tag", path, texts, "-o", tmp_path / "tagged.jsonl")
    assert next(iter(read_corpus(tmp_path / "tagged.jsonl"))).spans == PEAR


def test_nested_mistakes_are_told_apart():
    gold = [Mention(*span) for span in PEAR]
    found = [ScoredMention(0, 5, "ORG", 0.9), ScoredMention(7, 9, "LOC", 0.8)]
    found.append(ScoredMention(7, 8, "LOC", 0.7))
    result = score([Record(TEXT, gold[1::2], [], gold[::2])], [found])
    kinds = [(mistake.kind, mistake.start, mistake.end) for mistake in result.mistakes]
    assert kinds == [("wrong_label", 0, 5), ("spurious", 7, 8), ("missed", 0, 3), ("missed", 3, 5)]
    assert (result.micro, result.outermost) == ((1, 3, 4), (1, 2, 2))
    assert [counts.r for counts in result.by_depth.values()] == [0.5, 0.0]
