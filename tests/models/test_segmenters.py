"""The models that carry a segmenter."""

import shutil

import numpy as np
import pytest
import spacy
import spacy_pkuseg
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.cli.init import write_project
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.layers.tagger import get_lexicon
from spacy_cn_lattice.layers.types import ModelInput
from spacy_cn_lattice.lexicon.lattice import build_lattice

DATA = [("南京市长江大桥很长", [(0, 3, "LOC"), (3, 7, "LOC")])]
CONLL = """-DOCSTART- -X- O

Mara NNP B-PER
Quill NNP I-PER
left VBD O
New NNP B-LOC
Avalon NNP I-LOC
. . O

The DT O
mayor NN O
of IN O
Avalon NNP B-LOC
met VBD O
Quill NNP B-PER
. . O

"""
GLOVE = "the 0.1 0.2 0.3\nmayor -0.4 0.1 0.9\navalon 0.8 -0.7 0.1\nleft 0.0 0.5 -0.5\n"


def segment(nlp, text):
    joined = join_texts([text])
    lexicon = get_lexicon(nlp.get_pipe("cn_lattice_ner").model)
    lattice = build_lattice(lexicon, joined.codes, joined.offsets)
    words = lattice.get_words()
    strings = [text[start:end] for start, end in zip(words.starts, words.ends, strict=True)]
    return dict(zip(strings, lattice.get_word_vectors(words), strict=True))


@pytest.mark.parametrize("name", ["word_char_lstm", "charner", "stack_lstm"])
def test_english_conll_with_glove_vectors(name, tmp_path, monkeypatch):
    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "assets/english").mkdir()
    for split in ("train", "dev", "test"):
        (tmp_path / f"assets/english/{split}.conll").write_text(CONLL * 4, encoding="utf-8")
    (tmp_path / "glove.txt").write_text(GLOVE, encoding="utf-8")
    overrides = (
        "initialize.components.cn_lattice_ner.segmenter=whitespace training.max_steps=80 "
        "training.eval_frequency=80 training.batcher.size=200000"
    )
    flags = ["--run", name, "--config", name, "--vectors", "glove.txt", "--overrides", overrides]
    for step in (["convert", "--join", "space"], ["train", *flags]):
        result = CliRunner().invoke(app, ["project", *step, "--corpus", "english"])
        assert result.exit_code == 0, result.output
    (tmp_path / "glove.txt").unlink()
    nlp = spacy.load(f"training/english/{name}/model-best")
    found = [(ent.text, ent.label_) for ent in nlp("Mara Quill left New Avalon .").ents]
    assert found == [("Mara Quill", "PER"), ("New Avalon", "LOC")]
    vectors = segment(nlp, "The mayor  met")
    assert [bool(vector.any()) for vector in vectors.values()] == [True, True, False]


@pytest.mark.parametrize(
    ("segmenter", "words"),
    [
        ("jieba", ["南京市", "长江大桥"]),
        ("whitespace", ["南京市长江大桥", "很长"]),
        ("chars", ["南", "京"]),
    ],
)
def test_the_segmenter_is_saved(fit, tmp_path, segmenter, words):
    fit("softword", DATA, n_steps=0, segmenter=segmenter).to_disk(tmp_path)
    assert list(segment(spacy.load(tmp_path), "南京市长江大桥 很长"))[:2] == words


def test_a_pkuseg_model_is_saved_inside_the_pipeline(fit, tmp_path):
    corpus, folder = tmp_path / "words.txt", tmp_path / "pkuseg"
    corpus.write_text("南京 市长 江大桥 很长\n" * 20, encoding="utf-8")
    spacy_pkuseg.train(str(corpus), str(corpus), str(folder), train_iter=3)
    expected = spacy_pkuseg.pkuseg(str(folder)).cut(DATA[0][0])
    fit("softword", DATA, n_steps=0, segmenter=str(folder)).to_disk(tmp_path / "model")
    sizes, w = (np.load(folder / "weights.npz")[key] for key in ("sizes", "w"))
    np.savez(folder / "weights.npz", sizes=[sizes[0], 1], w=w[: sizes[0] * (sizes[0] + 1)])
    with pytest.raises(InputError, match="its features and its weights differ"):
        fit("softword", DATA, n_steps=0, segmenter=str(folder))
    shutil.rmtree(folder)
    assert list(segment(spacy.load(tmp_path / "model"), DATA[0][0])) == expected


def test_an_unknown_segmenter_lists_the_known(fit):
    with pytest.raises(InputError, match="jieba, whitespace, chars"):
        fit("softword", DATA, segmenter="jeiba")


@pytest.mark.parametrize("name", ["word_char_lstm", "charner"])
def test_entities_are_whole_words(fit, name):
    nlp = fit(name, [("Avalon is big", [(0, 4, "LOC")])], segmenter="whitespace")
    assert {ent.text for ent in nlp("Avalon is big").ents} <= {"Avalon"}
    assert [ent.text for ent in nlp("Aval on is big").ents] == ["Aval"]


def test_softword_and_exsoftword_features(fit, tmp_path):
    def get_feature(nlp, name):
        model, text = nlp.get_pipe("cn_lattice_ner").model, join_texts(["南京市长江大桥"])
        (layer,) = (node for node in model.walk() if node.name == name)
        return layer.predict(
            ModelInput(build_lattice(get_lexicon(model), text.codes, text.offsets))
        )

    rows = get_feature(fit("softword", DATA, n_steps=0), "softword")
    assert [int(np.flatnonzero((rows == row).all(axis=1))[0]) for row in rows] == [
        *(0, 1, 2),
        *(0, 1, 1, 2),
    ]
    (tmp_path / "words.txt").write_text("南京\n南京市\n市长\n江\n", encoding="utf-8")
    nlp = fit("exsoftword", DATA, n_steps=0, lexicon=[str(tmp_path / "words.txt")])
    flags = ["".join(np.array([*"BMESN"])[row > 0]) for row in get_feature(nlp, "exsoftword")]
    assert flags == ["B", "ME", "BE", "E", "S", "N", "N"]
