import pickle
from itertools import pairwise

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.pipeline.docs import write_group
from spacy_cn_lattice.types import ScoredMention

BLANK = spacy.blank("zh")
CITY, SHORT, MAYOR, BRIDGE = (0, 3, "LOC"), (0, 2, "LOC"), (2, 4, "TITLE"), (3, 7, "LOC")


def make_doc(*ballots):
    doc = BLANK("南京市长江大桥")
    for i, ballot in enumerate(ballots):
        write_group(doc, str(i), [ScoredMention(*m, score) for m, score in ballot.items()])
    return doc


def vote(doc, **settings):
    config = {"spans_keys": list(doc.spans), **settings}
    ents = BLANK.create_pipe("cn_lattice_vote", config=config)(doc).ents
    return {(e.start_char, e.end_char, e.label_): e._.score for e in ents}


def test_a_majority_counts_voters_and_a_weighted_vote_their_scores():
    ballots = [{CITY: 1.0, BRIDGE: 0.5}, {SHORT: 0.25}, {SHORT: 0.5}]
    assert vote(make_doc(*ballots)) == {SHORT: 2 / 3}
    assert vote(make_doc(*ballots), method="weighted") == {}
    assert vote(make_doc(*ballots), method="weighted", threshold=0.25) == {CITY: 1 / 3}
    assert vote(make_doc(*ballots), threshold=0.3) == {SHORT: 2 / 3, BRIDGE: 1 / 3}


def test_ties_go_to_the_score_then_the_earlier_group_then_the_longer_mention():
    assert list(vote(make_doc({CITY: 0.6}, {MAYOR: 0.7}))) == [MAYOR]
    assert list(vote(make_doc({MAYOR: 0.5}, {CITY: 0.5}))) == [MAYOR]
    assert list(vote(make_doc({SHORT: 0.5, CITY: 0.5}))) == [CITY]


def test_a_group_without_scores_counts_each_mention_once():
    doc = make_doc({}, {}, {})
    doc.spans["0"] = [doc.char_span(*CITY)] * 2
    assert vote(doc, method="weighted", threshold=0.25) == {CITY: 1 / 3}


def test_entities_on_the_doc_stay_unless_overwritten():
    for overwrite, expected in [(False, [MAYOR]), (True, [CITY])]:
        doc = make_doc({CITY: 1.0})
        doc.ents = [doc.char_span(*MAYOR)]
        assert list(vote(doc, overwrite=overwrite)) == expected


@given(
    st.lists(
        st.dictionaries(st.sampled_from([CITY, SHORT, MAYOR, BRIDGE]), st.floats(0, 1)), min_size=1
    )
)
def test_the_result_is_flat_and_ignores_the_order_within_a_group(ballots):
    found = vote(make_doc(*ballots), method="weighted")
    assert all(first[1] <= second[0] for first, second in pairwise(found))
    assert all(0.25 <= score <= 1 for score in found.values())
    assert found == vote(make_doc(*[dict(reversed(b.items())) for b in ballots]), method="weighted")


def test_it_takes_an_empty_doc_and_pickles():
    nlp = spacy.blank("zh")
    nlp.add_pipe("span_ruler").add_patterns([{"label": "LOC", "pattern": "南京"}])
    nlp.add_pipe("cn_lattice_vote", config={"spans_keys": ["ruler"]})
    docs = pickle.loads(pickle.dumps(nlp)).pipe(["", "南京市"])
    assert [[(e.text, e._.score) for e in doc.ents] for doc in docs] == [[], [("南京", 1.0)]]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"spans_keys": ["0", "missing"]}, "span group 'missing'"),
        ({"spans_keys": []}, "needs spans_keys"),
        ({"spans_keys": ["0", "0"]}, "each once"),
        ({"method": "mean"}, "majority"),
        ({"threshold": 2.0}, "from 0 to 1"),
    ],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        vote(make_doc({CITY: 1.0}), **settings)
