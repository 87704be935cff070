import pytest
import spacy
from spacy.util import fix_random_seed

from spacy_cn_lattice import make_example


@pytest.fixture
def fit(repo):
    """Fit a config to a few (text, entities) pairs, with overrides of `initialize`."""

    def fit(name, data, n_steps=60, overrides=None, **resources):
        fix_random_seed(0)
        settings = {f"initialize.components.cn_lattice_ner.{k}": v for k, v in resources.items()}
        path = repo / "configs" / f"{name}.cfg"
        config = spacy.util.load_config(path, overrides=settings | (overrides or {}))
        nlp = spacy.util.load_model_from_config(config, auto_fill=True)
        examples = [make_example(nlp, *item) for item in data]
        optimizer = nlp.initialize(lambda: examples)
        optimizer.learn_rate = 0.01
        for _ in range(n_steps):
            nlp.update(examples, sgd=optimizer)
        return nlp

    return fit
