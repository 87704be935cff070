import threading

import loky
import pytest
import spacy
from spacy.util import fix_random_seed

from spacy_cn_lattice import make_example
from spacy_cn_lattice.layers.tagger import get_model_traits
from spacy_cn_lattice.training import step
from spacy_cn_lattice.training.threads import count_threads


@pytest.mark.parametrize(
    ("asked", "n_cores", "n_threads"),
    [("", 2, 2), ("", 1, 1), ("", 64, 4), ("1", 8, 1), ("2,1", 8, 2), ("8", 3, 3), ("many", 2, 2)],
)
def test_threads_keep_to_the_cores_and_the_variable(asked, n_cores, n_threads, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", asked)
    monkeypatch.setattr(loky, "cpu_count", lambda: n_cores)
    assert count_threads() == n_threads


@pytest.mark.parametrize("name", ["default", "nested", "scratch"])
def test_any_number_of_threads_gives_the_same_model(name, repo, sample, monkeypatch):
    config = spacy.util.load_config(repo / "configs" / f"{name}.cfg")
    config["initialize"]["components"]["cn_lattice_ner"]["lexicon"] = ["jieba"]
    fresh = spacy.util.load_model_from_config(config, auto_fill=True)
    examples = [make_example(fresh, record.text, record.mentions) for record in sample["train"]]
    fresh.initialize(lambda: examples)
    assert get_model_traits(fresh.get_pipe("cn_lattice_ner").model).takes_threads
    start, backprop, used, results = fresh.to_bytes(), step._backprop, set(), set()
    monkeypatch.setattr(
        step, "_backprop", lambda *args: used.add(threading.get_ident()) or backprop(*args)
    )
    monkeypatch.setattr(loky, "cpu_count", lambda: 8)
    for n_threads in (1, 2, 3):
        monkeypatch.setenv("OMP_NUM_THREADS", str(n_threads))
        nlp = fresh.from_bytes(start)
        fix_random_seed(0)
        optimizer = nlp.create_optimizer()
        used.clear()
        losses = [nlp.update((2 * examples)[:250], sgd=optimizer, drop=0.1) for _ in range(2)]
        assert (used == {threading.get_ident()}) == (n_threads == 1)
        results.add((str(losses), nlp.get_pipe("cn_lattice_ner").model.to_bytes()))
    assert len(results) == 1
