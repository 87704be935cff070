"""The BERT pipelines that releases made."""

import pytest
import stored

pytest.importorskip("spacy_transformers")
pytestmark = pytest.mark.parametrize("path", stored.WITH_BERT, ids=stored.get_id)


def test_a_releases_pipeline_predicts_what_it_did(path, tmp_path):
    stored.check_predictions(path, tmp_path)


def test_a_releases_pipeline_goes_on_training(path):
    stored.check_training(path)
