"""Pretraining: the scripts in pretraining/ and the project's workflow, on a tiny BERT."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import spacy
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.cli.init import write_project
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.layers.pretrained.encoder import Shape, read_encoder, write_encoder
from spacy_cn_lattice.layers.tagger import get_lexicon
from spacy_cn_lattice.lexicon.build import build_lexicon
from spacy_cn_lattice.types import Mention, Record

pytest.importorskip("spacy_transformers")

from spacy_cn_lattice.training.pretraining import adapt
from spacy_cn_lattice.training.pretraining.bert import BertReader
from spacy_cn_lattice.training.pretraining.lessons import TextLesson
from spacy_cn_lattice.training.pretraining.student import Course, read_input


@pytest.fixture(autouse=True)
def scripts(repo, monkeypatch):
    monkeypatch.syspath_prepend(repo / "pretraining")


@pytest.fixture(scope="module")
def texts(sample):
    return [record.text[:60] for record in sample["train"][:200]]


def encode(chars, texts):
    return chars.predict(read_input(get_lexicon(chars), texts))


@pytest.fixture
def student(texts, tmp_path):
    """Its lesson's states and tags follow from each character's code."""
    from student import start_student

    codes, rng = np.array([ord(char) for char in "".join(texts)]), np.random.default_rng(0)
    TextLesson.quantize(texts, rng.normal(size=(7, 8))[codes % 7], np.eye(5)[codes % 3]).write(
        tmp_path / "lesson.npz"
    )
    (tmp_path / "words.txt").write_text("香梨 5 n\n新疆 9 ns\n罕见词\n", "utf-8")
    (tmp_path / "words.vec").write_text("香梨 1 0\n罕见词 0 1\n", "utf-8")
    lexicon = build_lexicon([tmp_path / "words.txt"], tmp_path / "words.vec")
    course = Course(8, rate=0.01, table_rate=0.1, batch_size=600)
    shape = Shape(16, 8, 8, 32, [1, 2], [1])
    reduction = {"mean": np.zeros(32), "std": np.ones(32), "basis": np.eye(32, 8)}
    return start_student(shape, lexicon, [tmp_path / "lesson.npz"], reduction, course)


def test_a_texts_states_do_not_depend_on_its_batch(tiny_bert, texts):
    bert = BertReader(str(tiny_bert))
    alone = np.concatenate([bert([text]) for text in texts[:30]])
    assert alone.shape == (sum(map(len, texts[:30])), 32)
    np.testing.assert_allclose(bert(texts[:30]), alone, atol=0.02)


def test_a_coarse_label_allows_its_finer_kinds_and_outside_allows_the_rest():
    from teacher import allow_tags
    from texts import FINE, LABELS, NAMES

    record = Record("今天在京吗", [Mention(3, 4, "LOC")], [(4, 5)])
    assert allow_tags(record, NAMES).sum(axis=1).tolist() == [69, 69, 69, 3, 97]
    assert allow_tags(record, LABELS).sum(axis=1).tolist() == [21, 21, 21, 3, 97]
    assert allow_tags(record, list(FINE)).sum(axis=1).tolist() == [1, 1, 1, 1, 97]


def test_a_student_learns_and_its_file_keeps_what_it_learnt(student, texts, tmp_path):
    first, *_, last = student.study([tmp_path / "lesson.npz"])
    assert last[0] < first[0] / 2 and last[1] < first[1] / 2
    probe = [*texts[:20], "罕见词和𠮷"]
    learnt = encode(student.chars, probe)
    write_encoder(student.graduate(), tmp_path / "tiny.encoder")
    assert (
        np.square(encode(read_encoder(tmp_path / "tiny.encoder").chars, probe) - learnt).mean()
        < 0.01
    )


def test_adapting_lowers_the_error_and_a_rerun_reuses_the_cache(
    student, tiny_bert, texts, tmp_path, capsys
):
    encoder, bert = student.graduate(), BertReader(str(tiny_bert))
    pieces = adapt.cut_texts([*texts, *texts, "前所未见\n" * 2])
    adapted = adapt.adapt(encoder, pieces, bert, tmp_path / "cache")
    before, after = re.findall(r"states ([\d.]+) to ([\d.]+)", capsys.readouterr().err)[-1]
    assert float(after) < float(before)
    again = adapt.adapt(encoder, pieces, lambda _: pytest.fail("BERT ran"), tmp_path / "cache")
    assert np.array_equal(encode(again.chars, texts), encode(adapted.chars, texts))


def test_too_much_text_is_refused_without_reading_it_all(monkeypatch):
    monkeypatch.setattr(adapt, "MAX_CHARS", 1000)
    with pytest.raises(InputError, match="1,000 characters"):
        adapt.cut_texts(str(i) for i in range(10**12))


def test_the_workflow_writes_an_encoder_that_training_starts_from(
    student, tiny_bert, texts, tmp_path, monkeypatch
):
    write_project(tmp_path / "project")
    monkeypatch.chdir(tmp_path / "project")
    write_encoder(student.graduate(), Path("tiny.encoder"))
    Path("raw.txt").write_text("\r\n".join(texts), "utf-8-sig")
    variables = [
        "--vars.raw",
        "raw.txt",
        "--vars.pretrained",
        "tiny.encoder",
        "--vars.bert",
        tiny_bert,
    ]
    command = [sys.executable, "-m", "spacy", "project", "run", "pretrain", ".", *variables]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "100%" in done.stderr
    sizes = {"chars": {"width": 16}, "bigrams": {"width": 8}, "words": {"width": 8}}
    model = {"features": sizes, "encoder": {"width": 32, "dilations": [1, 2], "context_after": [1]}}
    ner = spacy.blank("zh").add_pipe("cn_lattice_ner", config={"model": model})
    ner.initialize(list, labels=["A"], lexicon=[], pretrained="encoders/default.encoder")
    assert ner.model.get_ref("chars").layers[1].attrs["fixed"]

    for config, raw, source, bert, message in [
        ("default", "", "", "", "--vars.raw"),
        ("scratch", "raw.txt", "", "", "no encoder"),
        ("default", "raw.txt", "encoders/default.encoder", "", "would replace"),
        ("default", "raw.txt", "tiny.encoder", str(tmp_path / "none"), "--vars.bert"),
    ]:
        with pytest.raises(InputError, match=message):
            flags = ["--config", config, "--raw", raw, "--pretrained", source, "--bert", bert]
            CliRunner().invoke(app, ["project", "pretrain", *flags], catch_exceptions=False)
