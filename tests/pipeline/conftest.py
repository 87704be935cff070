import pytest
import spacy


@pytest.fixture(scope="session")
def trained(trained_path):
    """Shared by the tests that leave it unchanged."""
    return spacy.load(trained_path)


@pytest.fixture(scope="session")
def texts(sample):
    return [record.text for record in sample["test"]]


@pytest.fixture(scope="session")
def describe():
    return lambda doc: [(e.start_char, e.end_char, e.label_, e._.score, e.kb_id_) for e in doc.ents]


@pytest.fixture
def load(trained_path):
    """Load the trained pipeline with other settings."""

    def load(**settings):
        config = {f"components.cn_lattice_ner.{key}": value for key, value in settings.items()}
        return spacy.load(trained_path, config=config)

    return load
