"""Ids of added words."""

import json
import pickle

import pytest
import spacy
import srsly
from spacy.tokens import Doc
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.lexicon.edits import Edits
from spacy_cn_lattice.lexicon.wordlists import read_word_list

TEXT = "库尔勒香梨产自新疆。"


@pytest.fixture
def ner(nlp):
    return nlp.get_pipe("cn_lattice_ner")


def link(nlp, text=TEXT):
    """Return each entity's id, which every way of tagging must agree on."""
    ents = nlp(text).ents
    (mentions,) = nlp.get_pipe("cn_lattice_ner").find_mentions([text])
    assert [mention.kb_id for mention in mentions] == [ent.kb_id_ for ent in ents]
    return {ent.text: ent.kb_id_ for ent in ents}


def test_only_a_mention_that_is_exactly_the_word_is_linked(nlp, ner):
    assert link(nlp) == {"库尔勒香梨": "", "新疆": ""}
    ner.add_words(["香梨", "新疆", "产自"], kb_ids=["P1", "L1", None])
    assert link(nlp) == {"库尔勒香梨": "", "新疆": "L1"}


def test_an_id_needs_its_label_and_beats_one_for_any_label(nlp, ner):
    ner.add_words(["库尔勒香梨"], "PRODUCT")
    ner.add_words(["库尔勒香梨"], "ORG", kb_ids=["company"])
    assert link(nlp)["库尔勒香梨"] == ""
    ner.add_words(["库尔勒香梨"], kb_ids=["any"])
    assert link(nlp)["库尔勒香梨"] == "any"
    ner.add_words(["库尔勒香梨"], "PRODUCT", kb_ids=["pear"])
    assert link(nlp)["库尔勒香梨"] == "pear"


def test_two_ids_in_one_call_give_none_and_a_later_call_replaces(nlp, ner):
    with pytest.warns(UserWarning, match="'新疆' has the ids A, B"):
        ner.add_words(["新疆"] * 3, "LOC", kb_ids=["A", "B", "A"])
    assert link(nlp)["新疆"] == ""
    for kb_id in "CD":
        ner.add_words(["新疆", "新疆"], "LOC", kb_ids=[kb_id, kb_id])
        ner.add_words(["新疆"], "LOC")
        assert link(nlp)["新疆"] == kb_id
    ner.remove_words(["新疆"])
    assert link(nlp)["新疆"] == ""


def test_other_spellings_and_word_tokens_are_linked(nlp, ner):
    ner.add_words(["库尔勒香梨"], "PRODUCT", kb_ids=["pear"])
    assert link(nlp, "庫爾勒香梨產自新疆。")["庫爾勒香梨"] == "pear"
    doc = Doc(nlp.vocab, words=["库尔勒", "香梨", "产自", "新疆", "。"], spaces=[False] * 5)
    assert [ent.kb_id_ for ent in ner(doc).ents] == ["pear", ""]


@pytest.mark.parametrize("calls", [[slice(2)], [slice(1), slice(1, 2)]])
def test_words_that_match_alike_keep_their_own_ids(nlp, ner, calls):
    words, kb_ids = ["库尔勒香梨", "庫爾勒香梨"], ["P1", "P2"]
    for part in calls:
        ner.add_words(words[part], "PRODUCT", kb_ids=kb_ids[part])
    ner.from_bytes(ner.to_bytes(exclude=["model"]))

    def link_all():
        return [link(nlp, f"{word}产自新疆。")[word] for word in [*words, "库爾勒香梨"]]

    assert link_all() == ["P1", "P2", ""]
    ner.remove_words(words[:1])
    assert link_all()[1] == "P2"


def test_the_ids_of_removed_labels_give_way_to_others_and_do_not_mix(nlp, ner):
    ner.add_label("TOWN")
    for label in ("ORG", "TOWN"):
        ner.add_words(["新疆", "库尔勒香梨"], label, kb_ids=[label, label])
    ner.add_words(["库尔勒香梨"], "PRODUCT", kb_ids=["pear"])
    ner.remove_label("TOWN")
    assert link(nlp) == {"库尔勒香梨": "pear", "新疆": "TOWN"}
    ner.remove_label("ORG")
    assert link(nlp) == {"库尔勒香梨": "pear", "新疆": ""}


def test_span_groups_and_votes_keep_ids(nlp, ner):
    ner.add_words(["新疆"], "LOC", kb_ids=["L1"])
    ner.spans_key = "voter"
    nlp.add_pipe("cn_lattice_vote", config={"spans_keys": ["voter"]})
    doc = nlp(TEXT)
    assert [s.kb_id_ for s in doc.spans["voter"]] == [e.kb_id_ for e in doc.ents] == ["", "L1"]


@pytest.mark.parametrize("kb_ids", ["AB", ["A"], ["A", 7], ["A", "\ud800"]])
def test_bad_ids_add_nothing(ner, kb_ids):
    before = ner.to_bytes(exclude=["model"])
    with pytest.raises(InputError, match=r"\bid\b"):
        ner.add_words(["青禾院", "云岭院"], kb_ids=kb_ids)
    assert ner.to_bytes(exclude=["model"]) == before


def test_ids_are_saved(nlp, ner, tmp_path):
    ner.add_words(["新疆"], "LOC", kb_ids=["L1"])
    ner.add_words(["库尔勒香梨"], kb_ids=["梨/1"])
    nlp.to_disk(tmp_path)
    for other in (spacy.load(tmp_path), pickle.loads(pickle.dumps(nlp))):
        assert link(other) == {"库尔勒香梨": "梨/1", "新疆": "L1"}


@pytest.mark.parametrize("kb_ids", [[[1, "A"]], [[0, 7]], [["LOC", "A"]]])
def test_saved_ids_are_checked(kb_ids):
    with pytest.raises(ValueError, match="has the ids"):
        Edits.from_bytes(srsly.msgpack_dumps([["新疆", [0], None, False, kb_ids]])).check(3, 0)


def test_removing_a_label_keeps_the_others_with_their_words_and_ids(nlp, ner, tmp_path):
    ner.add_words(["库尔勒香梨"], "PRODUCT", kb_ids=["pear"])
    ner.add_words(["青禾院"], "LOC", kb_ids=["L1"])
    ner.remove_label("LOC")
    nlp.to_disk(tmp_path)
    other = spacy.load(tmp_path)
    assert other.get_pipe("cn_lattice_ner").labels == ("ORG", "PRODUCT")
    assert ("PRODUCT", "pear") in [(ent.label_, ent.kb_id_) for ent in other(TEXT).ents]
    assert other.get_pipe("cn_lattice_ner")._edits.get("青禾院").get_kb_id(0, "青禾院") == "L1"
    assert (0, 3, "青禾院") in ner.match_words("青禾院")
    with pytest.raises(InputError, match="no label 'LOC'"):
        ner.remove_label("LOC")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("id,name,label\n007,新疆,LOC\n,四川,LOC\n", [("新疆", "007"), ("四川", "")]),
        ("名称\t编号\n新疆\tQ1\n", [("新疆", "Q1")]),
        ("编号,地名,类别\n1,新疆,LOC\n", [("新疆", "1")]),
        ("word,KB_ID\r\n新疆, Q1 \r\n", [("新疆", "Q1")]),
        ("身份证,ID\n护照,ID\n", [("身份证", ""), ("护照", "")]),
    ],
)
def test_a_word_list_has_an_id_column(tmp_path, content, expected):
    (tmp_path / "words.csv").write_text(content, "utf-8")
    entries = read_word_list(tmp_path / "words.csv").entries
    assert [(entry.word, entry.kb_id) for entry in entries] == expected


def test_the_commands_link_a_name_and_its_aliases(trained_path, tmp_path, monkeypatch):
    def run(*arguments):
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    rows = 'name,label,aliases,id\n新疆维吾尔自治区,LOC,新疆|西域,"Q""1"\n'
    (tmp_path / "words.csv").write_text(rows, "gb18030")
    (tmp_path / "texts.txt").write_text(TEXT, "utf-8")
    result = run(
        "add-words", trained_path, "words.csv", "-o", "linked", "--words-encoding", "gb18030"
    )
    assert "Words added: 3. Ids: 1." in result.output
    run("tag", "linked", "texts.txt", "-o", "a.jsonl")
    words = ["--words", "words.csv", "--words-encoding", "gb18030"]
    run("tag", trained_path, "texts.txt", "-o", "b.jsonl", *words)
    for name in ("a.jsonl", "b.jsonl"):
        ents = json.loads((tmp_path / name).read_bytes())["ents"]
        assert [ent.get("kb_id") for ent in ents] == [None, 'Q"1']

    with pytest.raises(InputError, match="linked exists"):
        run("add-words", "linked", "words.csv", "-o", "linked")
    (tmp_path / "bad.csv").write_text("name,label\n林知远,PER\n", "utf-8")
    with pytest.raises(InputError, match=r"bad\.csv, at '林知远'.*no label 'PER'"):
        run("add-words", "linked", "bad.csv", "-o", "other")
    assert not (tmp_path / "other").exists()
