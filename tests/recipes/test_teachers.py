"""What the project builds from trained runs: a student, and a vote."""

import shutil
import subprocess
import sys
import zipfile

import pytest
import spacy
import srsly
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.cli.init import write_project
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.corpus.examples import get_mentions
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.recipes.labelling import label_for_student
from spacy_cn_lattice.types import Record

TEXT = "库尔勒香梨产自新疆。"
TEACHER = "training/sample/wise/model-best"


def invoke(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture
def project(tmp_path, trained_path, monkeypatch):
    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(trained_path, TEACHER)
    return tmp_path


@pytest.mark.slow
def test_distill_trains_on_the_gold_and_on_new_text_alone(project, nlp, sample):
    new = ["他从河北带回一箱鸭梨。", "ΩΩ 新疆的香梨很甜。"]
    lines = [*new, "", new[0], *(records[0].text for records in sample.values())]
    (project / "raw.txt").write_text("\r\n".join(lines), "utf-8-sig")
    command = (
        "-m spacy project run distill . --vars.teacher wise --vars.raw raw.txt --vars.config hmm"
    )
    subprocess.run([sys.executable, *command.split()], check=True, capture_output=True)
    records = list(read_corpus("corpus/sample.distilled.spacy"))
    assert [r[:2] for r in records[:-2]] == [r[:2] for r in sample["train"]]
    assert [r[:2] for r in records[-2:]] == [(t, get_mentions(nlp(t).ents)) for t in new]
    student, alone = (
        spacy.load("training/sample/hmm/model-best"),
        "training/sample/alone/model-best",
    )
    invoke("project train --corpus sample --run alone --config hmm")
    assert student.to_bytes(exclude=["meta"]) != spacy.load(alone).to_bytes(exclude=["meta"])
    assert srsly.read_json("metrics/sample/hmm.json")["vars"]["teacher"] == "wise"
    assert list(project.glob("packages/*.whl"))


def test_a_student_gets_no_line_of_a_held_out_document(nlp):
    held_out = [Record("香梨很甜。\r\n他在南京。", [], [])]
    records = label_for_student(nlp, ["香梨很甜。", TEXT, "他在南京。"], [], held_out)
    assert [record.text for record in records] == [TEXT]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--run wise --teacher wise --raw project.yml", "--vars.run"),
        ("--run new --teacher bert --raw project.yml", "no teacher at"),
        ("--run new --teacher wise --raw missing.txt", "--vars.raw"),
    ],
)
def test_distill_explains_what_is_missing(project, flags, message):
    with pytest.raises(InputError, match=message):
        invoke(f"project check-teacher --corpus sample {flags}")


@pytest.mark.parametrize("method", ["majority", "weighted"])
@pytest.mark.slow
def test_assembled_runs_are_scored_and_packaged(project, nlp, method):
    invoke("project convert --corpus sample")
    invoke("project train --corpus sample --run hmm --config hmm")
    command = f"assemble {TEACHER} training/sample/hmm/model-best {TEACHER} --method {method}"
    invoke(f"{command} -o training/sample/vote/model-best")
    invoke("project evaluate --corpus sample --run vote --package vote")
    invoke("project package --corpus sample --run vote --package vote --version 1.0.0")
    zipfile.ZipFile("packages/zh_vote-1.0.0-py3-none-any.whl").extractall("site")
    doc = spacy.util.load_model_from_init_py(project / "site/zh_vote/__init__.py")(TEXT)
    assert get_mentions(doc.ents) == get_mentions(nlp(TEXT).ents) != []
    assert {"voter_1", "voter_2", "voter_3"} <= set(doc.spans)
    assert srsly.read_json("metrics/sample/vote.json")["ents_f"] > 0.6
    with pytest.raises(InputError, match="exists"):
        invoke(f"{command} -o training/sample/vote/model-best")
