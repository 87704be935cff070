"""The pipelines that releases made (see tests/data/pipelines/store.py), and what each must do."""

from pathlib import Path

import pytest
import spacy
import srsly

from spacy_cn_lattice import make_example

DATA = Path(__file__).parent.parent / "data"
PIPELINES = sorted(path.parent for path in DATA.glob("pipelines/*/*/config.cfg"))
# These need spacy-transformers, so tests/bert covers them.
WITH_BERT = [path for path in PIPELINES if (path / "transformer").is_dir()]
WITHOUT_BERT = [path for path in PIPELINES if path not in WITH_BERT]
# Models that are fitted in one go, and votes among them. An update changes nothing.
FITTED = {"crf", "hmm", "vote_majority", "vote_weighted"}
LESSON = "记者采访了王小梅。", [(0, 2, "ORG"), (5, 8, "PRODUCT")]
OWN_LESSONS = {
    "whitespace_words": ("记者 采访了 王小梅 。", [(0, 2, "ORG"), (7, 10, "PRODUCT")]),
    "from_base": (LESSON[0], [(0, 2, "ORG"), (5, 8, "GOODS")]),
}


def get_id(path):
    return f"{path.parent.name}/{path.name}"


def assert_spans(spans, scores, expected):
    found = [[s.start_char, s.end_char, s.label_, p] for s, p in zip(spans, scores, strict=True)]
    assert found == [[*row[:3], pytest.approx(row[3], abs=1e-3)] for row in expected]


def assert_predictions(nlp, path):
    rows = list(srsly.read_jsonl(path.with_suffix(".jsonl")))
    assert any(row["ents"] for row in rows)
    for row, doc in zip(rows, nlp.pipe(row["text"] for row in rows), strict=True):
        # spaCy's own recognizer gives no scores.
        scores = [None if "ner" in nlp.pipe_names else ent._.score for ent in doc.ents]
        assert_spans(doc.ents, scores, row["ents"])
        assert [ent.kb_id_ for ent in doc.ents] == row.get("kb_ids", [""] * len(doc.ents))
        for key, expected in row.get("spans", {}).items():
            assert_spans(doc.spans[key], doc.spans[key].attrs["scores"], expected)
        if "words" in row:
            words = nlp.get_pipe("cn_lattice_ner").match_words(row["text"])
            assert [word for _, _, word in words] == row["words"]


def check_predictions(path, scratch):
    """It predicts what it did, also when saved again in the present format."""
    nlp = spacy.load(path)
    assert_predictions(nlp, path)
    nlp.to_disk(scratch)
    assert_predictions(spacy.load(scratch), path)


def assert_learns(nlp, text, entities):
    def find():
        return [(ent.start_char, ent.end_char, ent.label_) for ent in nlp(text).ents]

    examples, optimizer = [make_example(nlp, text, entities)], nlp.resume_training()
    optimizer.learn_rate = 0.02
    assert find() != entities
    for _ in range(20):
        for _ in range(5):
            nlp.update(examples, sgd=optimizer)
        if find() == entities:
            break
    assert find() == entities


def check_training(path):
    spacy.util.fix_random_seed(0)
    nlp = spacy.load(path)
    if path.name in FITTED:
        optimizer = nlp.resume_training()
        optimizer.learn_rate = 0.02
        nlp.update([make_example(nlp, *LESSON)], sgd=optimizer)
        assert_predictions(nlp, path)
    else:
        assert_learns(nlp, *OWN_LESSONS.get(path.name, LESSON))
