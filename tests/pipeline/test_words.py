import numpy as np
import pytest
import spacy

from spacy_cn_lattice import make_example
from spacy_cn_lattice.errors import InputError

NAME = "青禾研究院"
TEXT = f"这是{NAME}的新品种。"
MATCH = (2, 7, NAME)


@pytest.fixture
def ner(nlp):
    return nlp.get_pipe("cn_lattice_ner")


def test_match_words_shows_the_lattice(ner):
    matches = ner.match_words("南京市長江大橋")
    assert {(0, 3, "南京市"), (2, 4, "市長"), (3, 7, "長江大橋"), (6, 7, "橋")} <= set(matches)
    assert matches == sorted(set(matches))
    assert ner.match_words("") == []


def test_a_word_joins_the_lattice_and_leaves_it_again(nlp, ner, describe):
    ner.cfg["temperature"] = 5.0  # or the name would score 1 either way
    lattice, entities = ner.match_words(TEXT), describe(nlp(TEXT))
    ner.add_words(iter([NAME, "品种"]))
    assert ner.match_words(TEXT) == sorted([*lattice, MATCH])
    assert describe(nlp(TEXT)) != entities
    ner.remove_words([NAME, "品种", "从未加过的词"])
    assert (ner.match_words(TEXT), describe(nlp(TEXT))) == (lattice, entities)


def test_a_word_of_the_lexicon_can_be_removed_and_restored(ner):
    lattice = ner.match_words(TEXT)
    for _ in range(2):
        ner.remove_words(["研究院"])
        assert ner.match_words(TEXT) == [match for match in lattice if match[2] != "研究院"]
    ner.add_words(["研究院"])
    assert ner.match_words(TEXT) == lattice


def test_listing_unseen_names_finds_more_of_them(ner, sample):
    def get_names(records):
        return {(r.text[m.start : m.end], m.label) for r in records for m in r.mentions}

    def count_misses():
        found = ner.find_mentions(record.text for record in records)
        return sum(
            (record.text[m.start : m.end], m.label) in unseen
            for record, mentions in zip(records, found, strict=True)
            for m in set(record.mentions) - {mention.mention for mention in mentions}
        )

    records = sample["dev"] + sample["test"]
    unseen = get_names(records) - get_names(sample["train"])
    before = count_misses()
    for name, label in unseen:
        ner.add_words([name], label=label)
    assert count_misses() < 0.75 * before


@pytest.mark.parametrize("label", ["LOC", "PRODUCT"])
def test_a_label_makes_that_label_likelier(load, label):
    nlp = load(candidates_key="candidates")

    def get_score():
        doc = nlp("他们说起了青禾溪。")
        group = doc.spans["candidates"]
        scores = zip(group, group.attrs["scores"], strict=True)
        return sum(score for span, score in scores if (span.text, span.label_) == ("青禾溪", label))

    before = get_score()
    nlp.get_pipe("cn_lattice_ner").add_words(["青禾溪"], label=label)
    assert get_score() > before


def test_a_label_does_not_override_the_context(nlp, ner):
    ner.add_words(["尔勒"], label="ORG")
    assert "尔勒" not in [ent.text for ent in nlp("库尔勒香梨皮薄肉细。").ents]


def test_words_match_their_variants(ner):
    ner.add_words([" ＱＨ青禾實驗室\n"])
    assert (0, 7, "qh青禾实验室") in ner.match_words("qh青禾实验室")


def test_changes_are_saved(nlp, ner, tmp_path, describe):
    ner.add_words([NAME], label="ORG")
    ner.add_words([NAME], label="LOC")
    ner.remove_words(["品种"])
    nlp.to_disk(tmp_path)
    loaded = spacy.load(tmp_path)
    assert loaded.get_pipe("cn_lattice_ner").match_words(TEXT) == ner.match_words(TEXT)
    assert describe(loaded(TEXT)) == describe(nlp(TEXT))


def test_many_words_then_one_more(ner):
    ner.add_words([f"型号{i}款" for i in range(100_000)], label="PRODUCT")
    ner.add_words([NAME])
    assert {(0, 8, "型号99999款"), (8, 13, NAME)} <= set(ner.match_words("型号99999款" + NAME))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([NAME], "COMPANY"), "'COMPANY'.*LOC, ORG, PRODUCT"),
        ((NAME,), "not one string"),
        (([NAME, " "],), "not a word"),
        (([NAME, None],), "not a word"),
        (([NAME, "两\n行"],), "one line"),
        (([NAME, "\ud842"],), "surrogate"),
        (([NAME, "长" * 101],), "limit is 100"),
        (([NAME], None, [[1.0]]), "without word vectors"),
    ],
)
def test_bad_words_are_refused_and_change_nothing(trained, arguments, message):
    ner = trained.get_pipe("cn_lattice_ner")
    with pytest.raises(InputError, match=message):
        ner.add_words(*arguments)
    assert MATCH not in ner.match_words(TEXT)


def test_a_words_vector_is_used_and_saved_with_no_need_of_the_file(tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text("品种 1 0 2\n研究 0 1 1\n这是 3 1 0\n", encoding="utf-8")
    nlp = spacy.blank("zh")
    ner = nlp.add_pipe("cn_lattice_ner", config={"candidates_key": "all"})
    ner.initialize(lambda: [make_example(nlp, TEXT, [(2, 7, "ORG")])], lexicon=[], vectors=path)
    path.unlink()

    def get_scores(nlp):
        doc = nlp(TEXT)
        return doc.spans["all"].attrs["scores"].tolist()

    ner.add_words([NAME])
    without = get_scores(nlp)
    ner.add_words([NAME], vectors=np.array([[0, 1, 1]]))
    nlp.to_disk(tmp_path)
    assert get_scores(spacy.load(tmp_path)) == get_scores(nlp) != without
    with pytest.raises(InputError, match="row of 3 finite numbers"):
        ner.add_words([NAME], vectors=[[1, 2]])
