"""The BERT pipelines that releases made."""

import io
import shutil

import pytest
import spacy
import srsly
import stored

from spacy_cn_lattice.errors import InputError

pytest.importorskip("spacy_transformers")
pytestmark = pytest.mark.parametrize("path", stored.WITH_BERT, ids=stored.get_id)


def test_a_releases_pipeline_predicts_what_it_did(path, tmp_path):
    stored.check_predictions(path, tmp_path)


def test_a_releases_pipeline_goes_on_training(path):
    stored.check_training(path)


def test_weights_are_saved_as_safetensors_and_a_torch_file_still_loads(path, tmp_path):
    import torch
    from safetensors.torch import load

    spacy.load(path).to_disk(tmp_path / "saved")
    message = srsly.msgpack_loads((tmp_path / "saved/transformer/model").read_bytes())
    (shims,) = filter(None, message["shims"])
    shim, pickled = srsly.msgpack_loads(shims[0]), io.BytesIO()
    torch.save(load(shim["state"]), pickled)
    shims[0] = srsly.msgpack_dumps({**shim, "state": pickled.getvalue()})
    older = shutil.copytree(path, tmp_path / "older")
    (older / "transformer/model").write_bytes(srsly.msgpack_dumps(message))
    stored.assert_predictions(spacy.load(older), path)


def test_a_listener_is_checked_at_load_and_takes_no_plain_strings(path):
    nlp = spacy.load(path)
    ner = nlp.get_pipe("cn_lattice_ner")
    whole, chars = ner.to_bytes(), ner.model.get_ref("chars")
    chars.set_param("W", chars.get_param("W")[1:])
    cut = ner.to_bytes()
    ner.from_bytes(whole)
    with pytest.raises(InputError, match="W has the shape"):
        ner.from_bytes(cut)
    stored.assert_predictions(nlp, path)
    with pytest.raises(InputError, match=r"Use nlp\.pipe"):
        ner.find_mentions(["新疆"])
