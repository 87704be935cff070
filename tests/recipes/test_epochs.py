"""Training holds its corpus as offsets, and makes each epoch's examples from those."""

import gc
from collections import Counter

import pytest
import spacy
from spacy.tokens import Span
from spacy.training import Corpus, Example

from spacy_cn_lattice import make_example, write_corpus
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.pipeline.gold import read_gold
from spacy_cn_lattice.recipes.epochs import list_batches
from spacy_cn_lattice.training.batcher import configure_batcher
from spacy_cn_lattice.types import Mention, Record

BATCHER = configure_batcher(size=1000, exponent=0.5)
GOLDS = [
    Record("库尔勒香梨 产自新疆。", [Mention(0, 5, "PRODUCT")], [(8, 10)], (Mention(0, 3, "LOC"),)),
    Record("林知远毕业于江城\n理工大学", [Mention(0, 3, "PER"), Mention(6, 13, "ORG")], []),
    Record("没有。", [], []),
]


def make_nlp(head="CRFHead", more=()):
    nlp = spacy.blank("zh")
    model = {"head": {"@architectures": f"spacy-cn-lattice.{head}.v1"}}
    nlp.add_pipe("cn_lattice_ner", config={"model": model})
    for name in more:
        nlp.add_pipe(name)
    return nlp


def read(golds):
    return lambda nlp: (make_example(nlp, g.text, g.spans, unknown=g.unknown) for g in golds)


@pytest.fixture(params=[5, 1000], ids=["made anew", "kept"])
def held(request, monkeypatch):
    for module in ("recipes.epochs", "training.batcher"):
        monkeypatch.setattr(f"spacy_cn_lattice.{module}.HELD_TOKENS", request.param)


@pytest.mark.parametrize("nests", [False, True])
def test_each_epoch_has_all_of_the_gold(held, nests):
    nlp = make_nlp("NestedCRFHead" if nests else "CRFHead")
    found = {0: [], 1: []}
    for epoch, batch in list_batches(nlp, read(GOLDS), BATCHER, 2):
        found[epoch] += [read_gold(example, nested=True) for example in batch]
    wanted = GOLDS if nests else [gold._replace(overlapping=()) for gold in GOLDS]
    assert sorted(found[0]) == sorted(found[1]) == sorted(wanted)


def test_a_large_corpus_has_few_docs_at_a_time_and_batches_for_its_whole_size(monkeypatch):
    for module in ("recipes.epochs", "training.batcher"):
        monkeypatch.setattr(f"spacy_cn_lattice.{module}.HELD_TOKENS", 1000)
    nlp, sizes = make_nlp(), Counter()
    for _, batch in list_batches(
        nlp, read([Record("库尔勒香梨产自新疆。", [], [])] * 2500), BATCHER, 1
    ):
        sizes[len(batch)] += 1
        if sizes.total() == 49:
            alive = [x for x in gc.get_objects() if type(x) is Example and x.x.vocab is nlp.vocab]
    assert sizes == {50: 50} and 50 <= len(alive) <= 200


def test_another_component_gets_the_examples_as_they_were():
    nlp = make_nlp(more=["textcat"])
    example = make_example(nlp, "库尔勒香梨", [])
    example.reference.cats = {"fruit": 1.0}
    assert list(list_batches(nlp, lambda _: [example], BATCHER, 1)) == [(0, [example])]


def test_an_example_with_white_space_at_an_entitys_edge_is_kept_as_it_is():
    example = make_example(nlp := make_nlp(), "香梨\t很甜", [])
    example.reference.ents = [Span(example.reference, 0, 3, "PRODUCT")]
    assert list(list_batches(nlp, lambda _: [example], BATCHER, 1)) == [(0, [example])]


def test_an_empty_corpus_is_refused():
    with pytest.raises(InputError, match="no texts"):
        next(list_batches(make_nlp(), read([]), BATCHER, 0))


@pytest.mark.parametrize("nests", [False, True])
def test_what_is_unknown_stays_so_in_a_corpus_with_overlaps(tmp_path, nests):
    long = GOLDS[0]._replace(text="库尔勒香梨" + "产自新疆。" * 200, unknown=[(5, 1005)])
    write_corpus([long, Record("苏念去了杭州。", [], [(0, 7)])], path := tmp_path / "a.spacy")
    nlp = make_nlp("NestedCRFHead" if nests else "CRFHead")
    golds = [
        read_gold(x) for _, batch in list_batches(nlp, Corpus(path), BATCHER, 1) for x in batch
    ]
    assert len(golds) == 5
    assert sum(end - start for gold in golds for start, end in gold.unknown) == 1007
