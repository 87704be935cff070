"""The scripts in pretraining/, on a tiny BERT."""

import numpy as np
import pytest

from spacy_cn_lattice.types import Mention, Record


@pytest.fixture(autouse=True)
def scripts(repo, monkeypatch):
    monkeypatch.syspath_prepend(repo / "pretraining")


def test_int8_states_are_close_to_berts_own(make_bert, sample):
    folder = make_bert(depth=2)
    from bert import Bert

    texts = [record.text[:60] for record in sample["dev"][:30]]
    bert = Bert(texts, str(folder), depth=2)
    assert bert.exact.shape == (sum(map(len, texts)), 32)
    np.testing.assert_allclose(bert(texts), bert.exact, atol=2e-3)


def test_outside_in_a_set_with_fewer_labels_may_be_any_other_label():
    from teacher import allow_tags
    from texts import LABELS, NAMES

    record = Record("今天在京吗", [Mention(3, 4, "LOC")], [(4, 5)])
    assert allow_tags(record, NAMES).sum(axis=1).tolist() == [37, 37, 37, 1, 49]
    assert allow_tags(record, LABELS).sum(axis=1).tolist() == [1, 1, 1, 1, 49]


def test_a_student_learns_its_shards(sample, tmp_path):
    import srsly
    import student
    from states import save

    texts, rng = [record.text for record in sample["train"]], np.random.default_rng(0)
    codes = np.array([ord(char) for char in "".join(texts)])
    states = rng.integers(-40, 40, (7, 256), np.int8)[codes % 7]
    states += rng.integers(-2, 3, states.shape, np.int8)
    text = np.frombuffer("\n".join(texts).encode(), np.uint8)
    save(tmp_path / "shard_0000.npz", text=text, states=states)
    save(tmp_path / "tags_0000.npz", tags=255 * np.eye(49, dtype=np.uint8)[codes % 3])
    student.main(tmp_path, tmp_path / "student", width=32, n_passes=9)
    model = student.build_student(32).from_bytes(
        srsly.read_msgpack(tmp_path / "student")["student"]
    )
    X = model.predict(student.read_input(student.get_lexicon(model), texts))
    centres = np.stack([X[codes % 3 == tag].mean(axis=0) for tag in range(3)])
    assert ((X @ centres.T).argmax(axis=1) == codes % 3).mean() > 0.8
