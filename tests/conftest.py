import os
import random
from pathlib import Path

import pytest
import spacy
from hypothesis import settings
from spacy.util import fix_random_seed, minibatch

from spacy_cn_lattice import make_example
from spacy_cn_lattice.corpus import read_corpus

# The workers, and the commands that they start, share the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def repo():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data, with `corpora/` in it."""
    folder = os.environ.get("CN_LATTICE_DATA")
    if not folder:
        pytest.skip("set CN_LATTICE_DATA to test on public data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def sample(repo):
    """The sample corpus: each split's records."""
    folder = repo / "assets" / "sample"
    return {
        split: list(read_corpus(folder / f"{split}.bmes")) for split in ("train", "dev", "test")
    }


@pytest.fixture(scope="session")
def trained_path(sample, tmp_path_factory):
    """A pipeline with the default model, briefly trained on the sample."""
    fix_random_seed(0)
    config = {"nlp": {"tokenizer": {"@tokenizers": "spacy-cn-lattice.CharTokenizer.v1"}}}
    nlp = spacy.blank("zh", config=config)
    nlp.add_pipe("cn_lattice_ner", config={"augmenter": {"adversarial_noise": 0.0}})
    examples = [make_example(nlp, record.text, record.mentions) for record in sample["train"]]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.003
    for _ in range(8):
        random.shuffle(examples)
        for batch in minibatch(examples, 16):
            nlp.update(batch, sgd=optimizer, drop=0.2)
    path = tmp_path_factory.mktemp("trained")
    nlp.to_disk(path)
    return path


@pytest.fixture
def nlp(trained_path):
    return spacy.load(trained_path)
