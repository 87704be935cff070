from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.errors import InputError

PIECES = [
    "新疆",
    "库尔勒",
    "香梨",
    "产自",
    "。",
    " ",
    "  ",
    "\n",
    "\t",
    "\u200b",
    "\u3000",
    "A",
    "😀",
]


@pytest.fixture(scope="module")
def ner(trained):
    return trained.get_pipe("cn_lattice_ner")


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join), max_size=5))
def test_it_gives_exactly_the_pipelines_entities_and_scores(trained, ner, describe, texts):
    assert list(ner.find_mentions(texts)) == [describe(trained(text)) for text in texts]


def test_it_follows_the_threshold_and_added_words_over_many_batches(load, texts, describe):
    nlp = load(threshold=0.9)
    ner = nlp.get_pipe("cn_lattice_ner")
    ner.add_words(["青禾脆梨"], label="PRODUCT")
    many = [*texts * 4, "".join(texts) * 3, "青禾脆梨产自新疆。"]
    found = list(ner.find_mentions(iter(many)))
    assert found == [describe(doc) for doc in nlp.pipe(many)]
    assert min(m.score for mentions in found for m in mentions) >= 0.9


@pytest.mark.parametrize(("text", "limit"), [("", 256), ("香梨产自新疆。" * 1000, 3)])
def test_it_is_lazy(ner, text, limit):
    counter = count()
    found = ner.find_mentions(text for _ in counter)
    assert next(counter) == 0
    assert len(list(islice(found, 2))) == 2
    assert next(counter) - 1 <= limit


def test_it_leaves_the_vocabulary_alone_and_takes_what_a_doc_cannot(trained, ner):
    n_strings = len(trained.vocab.strings)
    (mentions,) = ner.find_mentions(["\ud83d龘。库尔勒香梨产自新疆。"])
    assert (10, 12, "LOC") in [m.mention for m in mentions]
    assert len(trained.vocab.strings) == n_strings


def test_threads_share_it_while_words_are_added(nlp, texts):
    ner = nlp.get_pipe("cn_lattice_ner")
    expected = list(ner.find_mentions(texts))
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(lambda: list(ner.find_mentions(texts))) for _ in range(12)]
        for i in range(200):
            ner.add_words([f"型号{i}款"], label="PRODUCT")
    assert [job.result() for job in jobs] == [expected] * 12


def test_bad_input_is_named_and_the_texts_before_it_are_tagged(ner):
    with pytest.raises(InputError, match="not one string"):
        ner.find_mentions("新疆")
    found = ner.find_mentions(["香梨产自新疆。", None])
    assert next(found)
    with pytest.raises(InputError, match="Text 1 is a NoneType"):
        next(found)
