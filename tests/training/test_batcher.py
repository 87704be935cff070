import pytest
import spacy

from spacy_cn_lattice import make_example
from spacy_cn_lattice.training.batcher import configure_batcher


@pytest.fixture(scope="module")
def blank():
    return spacy.blank("zh")


@pytest.mark.parametrize(("n_examples", "batch_size"), [(2_500, 50), (10_000, 100), (40_000, 200)])
def test_batches_grow_with_the_corpus(blank, n_examples, batch_size):
    examples = [make_example(blank, "库尔勒香梨产自新疆。", [])] * n_examples
    batches = list(configure_batcher(size=1000, exponent=0.5)(examples))
    assert [len(batch) for batch in batches] == [batch_size] * (n_examples // batch_size)


def test_a_small_corpus_gets_the_least_size(blank):
    examples = [make_example(blank, "库尔勒香梨产自新疆。", [])] * 60
    assert [len(batch) for batch in configure_batcher(min_size=300)(examples)] == [30, 30]


def test_a_stream_is_not_read_ahead(blank):
    endless = iter(lambda: make_example(blank, "库尔勒香梨", []), None)
    assert len(next(configure_batcher(size=100)(endless))) == 20


def test_a_long_doc_is_cut_between_its_entities(blank):
    entities = [(start, start + 5, "PRODUCT") for start in range(0, 700, 7)]
    example = make_example(blank, "库尔勒香梨很甜" * 100, entities)
    pieces = [piece for batch in configure_batcher(size=90)([example]) for piece in batch]
    assert max(map(len, pieces)) < 40
    assert sum(map(len, pieces)) == 700
    assert all(piece.predicted.text == piece.reference.text for piece in pieces)
    assert [ent.text for piece in pieces for ent in piece.reference.ents] == ["库尔勒香梨"] * 100
