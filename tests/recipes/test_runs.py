"""A run's models stay whole, its wheel's scores are its own, and old projects still run."""

import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest
import spacy
import srsly
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.cli.init import write_project
from spacy_cn_lattice.corpus import read_corpus, write_corpus
from spacy_cn_lattice.errors import InputError

DATA = Path(__file__).parent.parent / "data"
RUN = Path("training/sample/mine")
METRICS = Path("metrics/sample/mine.json")
TRAIN = "project train --corpus sample --run mine --config hmm"
EVALUATE = "project evaluate --corpus sample --run mine --package mine"
PACKAGE = "project package --corpus sample --run mine --package mine --version 1.0.0"


def invoke(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def read_models():
    return {path: path.read_bytes() for path in RUN.glob("model-*/**/*") if path.is_file()}


@pytest.fixture(scope="module")
def evaluated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluated")
    write_project(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for command in ("project convert --corpus sample", TRAIN, EVALUATE):
            invoke(command)
    return folder


@pytest.fixture
def project(evaluated, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(evaluated, tmp_path / "project"))


@pytest.mark.slow
def test_five_sentences_are_all_learnt_and_packaged_with_no_score(project, sample):
    write_corpus(sample["train"][:5], "assets/few/train.jsonl")
    for command in ("project convert --corpus sample", TRAIN, EVALUATE, PACKAGE):
        output = invoke(command.replace("sample", "few"))
        assert ("There is no score" in output) == (command == EVALUATE)
    assert len(list(read_corpus("corpus/few/train.spacy"))) == 5
    assert "ents_f" not in srsly.read_json("metrics/few/mine.json")
    with zipfile.ZipFile("packages/zh_mine-1.0.0-py3-none-any.whl") as wheel:
        meta = srsly.json_loads(wheel.read("zh_mine/meta.json"))
    assert meta["performance"] == {} and "no scores" in meta["description"]


@pytest.mark.slow
def test_a_killed_training_leaves_the_earlier_models_to_package(project):
    before = read_models()
    endless = "training.max_steps=1000000 training.eval_frequency=1000000 training.patience=0"
    command = [sys.executable, "-m", "spacy_cn_lattice", *TRAIN.split(), "--overrides", endless]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            deadline = time.monotonic() + 120
            while not list(RUN.glob(".*.partial/model-best")):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
        finally:
            process.kill()
    assert read_models() == before
    invoke(PACKAGE)


@pytest.mark.parametrize("teacher", ["", "--teacher wise"])
@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
@pytest.mark.parametrize("method", ["update", "calibrate"])
def test_a_failed_training_leaves_the_earlier_models(project, monkeypatch, method, error, teacher):
    def fail(*args, **kwargs):
        raise error

    before = read_models()
    shutil.copy("corpus/sample/dev.spacy", "corpus/sample.distilled.spacy")
    monkeypatch.setattr(type(spacy.blank("zh").add_pipe("cn_lattice_ner")), method, fail)
    assert CliRunner().invoke(app, f"{TRAIN} {teacher}".split()).exit_code
    assert read_models() == before
    assert sorted(path.name for path in RUN.iterdir()) == ["model-best", "model-last"]


def train_again():
    invoke(f"{TRAIN} --overrides components.cn_lattice_ner.model.smoothing=9.0")
    assert sorted(path.name for path in RUN.iterdir()) == ["model-best", "model-last"]


def assemble_instead():
    shutil.rmtree(RUN / "model-best")
    invoke(f"assemble {RUN}/model-last {RUN}/model-last -o {RUN}/model-best")


def drop_fingerprint():
    """The metrics of release af17298 have none."""
    metrics = srsly.read_json(METRICS)
    del metrics["fingerprint"]
    srsly.write_json(METRICS, metrics)


@pytest.mark.parametrize(
    "change", [train_again, assemble_instead, drop_fingerprint, METRICS.unlink]
)
def test_package_refuses_metrics_that_are_not_of_its_weights(project, change):
    change()
    with pytest.raises(InputError, match=f"Evaluate again.*{EVALUATE}"):
        invoke(PACKAGE)
    assert not list(Path().glob("packages/*"))
    if change is drop_fingerprint:
        invoke(EVALUATE)
        invoke(PACKAGE)


@pytest.mark.slow
@pytest.mark.parametrize("release", sorted(path.name for path in (DATA / "projects").iterdir()))
def test_a_releases_project_still_runs(release, repo, tmp_path):
    shutil.copytree(DATA / "projects" / release, tmp_path, dirs_exist_ok=True)
    shutil.copytree(repo / "assets" / "sample", tmp_path / "assets" / "sample")
    overrides = "training.max_steps=100 training.optimizer.learn_rate.warmup_steps=10"
    command = [sys.executable, "-m", "spacy", "project", "run", "all", "."]
    done = subprocess.run(
        [*command, "--vars.overrides", overrides], cwd=tmp_path, capture_output=True, timeout=600
    )
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    assert srsly.read_json(tmp_path / "metrics/sample/default.json")["ents_f"] > 0.3
    assert (tmp_path / "packages/zh_cn_lattice_sample-0.1.0-py3-none-any.whl").is_file()
