"""The project, run as a user runs it."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from contextlib import nullcontext
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
import spacy
import srsly
from typer.testing import CliRunner
from weasel.cli.run import project_run
from weasel.util import get_checksum

from spacy_cn_lattice import __version__
from spacy_cn_lattice.cli import app
from spacy_cn_lattice.cli.init import write_project
from spacy_cn_lattice.cli.project.variables import Variables, parse_overrides
from spacy_cn_lattice.cli.project.weasel import check_typed_variables
from spacy_cn_lattice.errors import InputError

TEXT = "库尔勒香梨产自新疆。"
VARIABLES = {
    "corpus": "sample",
    "config": "default",
    "run": "default",
    "package": "cn_lattice_sample",
    "version": "0.1.0",
    "seed": "0",
    "vectors": "",
    "overrides": "",
    "join": "none",
    "gpu_id": "-1",
}


def run(*arguments, code=0, **env):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, env=os.environ | env)
    output = (done.stdout + done.stderr).decode()
    assert done.returncode == code, output
    return output


def check(variables):
    flags = [x for name, value in variables.items() for x in (f"--{name.replace('_', '-')}", value)]
    assert (
        not CliRunner().invoke(app, ["project", "check", *flags], catch_exceptions=False).exit_code
    )


def load_config(name, overrides):
    return Variables(config=name, overrides=overrides).make_recipe().config


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "my project"
    write_project(folder)
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.slow
def test_all_goes_from_a_users_file_to_a_wheel_that_loads_by_name(project, tmp_path):
    (project / "assets" / "特产").mkdir()
    shutil.copy("assets/sample/train.bmes", "assets/特产/train_2024.txt")
    command = ["-m", "spacy", "project", "run", "all", ".", "--vars.corpus", "特产"]
    assert "--vars.package" in run(*command, code=1)
    assert not list(project.glob("corpus/*"))

    overrides = "training.max_steps=200 initialize.components.cn_lattice_ner.lexicon=[jieba]"
    command += ["--vars.package", "mine", "--vars.seed", "3", "--vars.overrides", overrides]
    output = run(*command, PIP_NO_INDEX="1")
    assert "split off train" in output
    metrics = srsly.read_json("metrics/特产/default.json")
    assert metrics["ents_f"] > 0.6
    assert metrics["vars"] == {
        **{"corpus": "特产", "config": "default", "run": "default", "package": "mine"},
        **{"seed": 3, "vectors": None, "overrides": overrides},
    }
    assert (project / "metrics/特产/default.html").is_file()

    (wheel,) = project.glob("packages/*")
    assert wheel.name == "zh_mine-0.1.0-py3-none-any.whl"
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    requirements = next((tmp_path / "site").glob("*.dist-info/METADATA")).read_text("utf-8")
    assert f"Requires-Dist: spacy-cn-lattice>={__version__}\n" in requirements
    code = (
        "import json, spacy; nlp = spacy.load('zh_mine'); "
        f"print(json.dumps([nlp.meta, [(e.text, e._.score) for e in nlp({TEXT!a}).ents]]))"
    )
    meta, entities = json.loads(run("-c", code, PYTHONPATH=str(tmp_path / "site")))
    best = spacy.load("training/特产/default/model-best")
    assert entities == [[ent.text, ent._.score] for ent in best(TEXT).ents] != []
    assert best.get_pipe("cn_lattice_ner").cfg["temperature"] != 1
    assert meta["labels"] == {"cn_lattice_ner": ["LOC", "ORG", "PRODUCT"]}
    assert meta["performance"]["ents_f"] == pytest.approx(metrics["ents_f"], abs=1e-9)
    assert meta["vars"] == {**metrics["vars"], "version": "0.1.0"}
    assert meta["description"] and meta["license"]
    assert run(*command).count("nothing changed") == 4


@pytest.mark.slow
def test_spacys_own_commands_work(project):
    run("-m", "spacy_cn_lattice", "project", "convert", "--corpus", "sample")
    data = "corpus/sample/dev.spacy"
    settings = ["--paths.train", data, "--paths.dev", data, "--training.max_steps", "150"]
    settings += ["--training.eval_frequency", "150"]
    run("-m", "spacy", "train", "configs/default.cfg", "-o", "out", *settings)
    run("-m", "spacy", "evaluate", "out/model-best", data, "-o", "scores.json")
    assert srsly.read_json("scores.json")["ents_f"] > 0.6
    run("-m", "spacy", "package", "out/model-best", ".", "--build", "none")
    meta = srsly.read_json(next(project.glob("zh_*/meta.json")))
    assert meta["requirements"][0] == f"spacy-cn-lattice>={__version__}"


@pytest.mark.slow
def test_assets_are_fetched_and_a_wrong_one_is_caught(project, tmp_path):
    served = tmp_path / "served"
    served.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=served)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        config = srsly.read_yaml("project.yml")
        for asset in config["assets"]:
            name, data = asset["dest"].replace("/", "-"), "梨 S-PRODUCT\n".encode()
            (served / name).write_bytes(b"Not Found" if "weibo-dev" in name else data)
            asset["url"] = f"http://127.0.0.1:{server.server_port}/{name}"
            asset["checksum"] = hashlib.md5(data).hexdigest()
        srsly.write_yaml("project.yml", config)
        run("-m", "spacy", "project", "assets", NO_PROXY="127.0.0.1")
        server.shutdown()
    check(VARIABLES | {"corpus": "resume"})
    with pytest.raises(InputError, match=r"dev\.all\.bmes does not have the checksum"):
        check(VARIABLES | {"corpus": "weibo"})
    with pytest.raises(InputError, match="spacy project assets --extra"):
        check(VARIABLES | {"corpus": "msra"})


def test_checksums_are_those_of_the_public_files(repo, public_data):
    for asset in srsly.read_yaml(repo / "project.yml")["assets"]:
        data = (public_data / asset["dest"].replace("assets", "corpora")).read_bytes()
        assert hashlib.md5(data).hexdigest() == asset["checksum"]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("corpus", "resum", "Did you mean 'resume'"),
        ("corpus", "resume", "spacy project assets"),
        ("corpus", "../data", "not a path"),
        ("config", "defualt", "The configs are .*default"),
        ("package", "cn_lattice_my-data", "--vars.package"),
        ("package", "cn_lattice_医疗", "--vars.package"),
        ("version", "first", "--vars.version"),
        ("seed", "1.5", "--vars.seed"),
        ("join", "tab", "--vars.join"),
        ("gpu_id", "first", "--vars.gpu_id"),
        ("gpu_id", "999", "Use -1 for the CPU"),
        ("vectors", "missing.txt", "not a file"),
        ("overrides", "paths.vectors=missing.txt", "not a file"),
        ("overrides", "max_steps=20", "section.name=value"),
        ("overrides", "training.max_step=20", "max_step"),
        ("overrides", "training.max_steps=0 training.max_epochs=5", "cannot be 0"),
        ("overrides", "trainig.max_steps=20", "trainig"),
        ("overrides", "components.cn_lattice_ner.model.encoder.widht=8", "widht"),
    ],
)
def test_check_explains_a_bad_variable(project, name, value, message):
    with pytest.raises(InputError, match=message):
        check(VARIABLES | {name: value})


def test_overrides_take_numbers_lists_and_bare_strings():
    text = "a.b=1e-3  a.c=[1, 2] a.d=[jieba, my words.txt] a.e=null a.@f=mean a.g=[]"
    expected = [0.001, [1, 2], ["jieba", "my words.txt"], None, "mean", []]
    assert list(parse_overrides(text).values()) == expected


@pytest.mark.parametrize("n_steps", [1, 20, 300, 1009, 5000])
def test_training_ends_on_an_evaluation(project, n_steps):
    config = load_config("default", f"training.max_steps={n_steps}")
    frequency = config["training"]["eval_frequency"]
    assert n_steps % frequency == 0
    assert frequency >= min(n_steps, 100)


@pytest.mark.parametrize("name", ["sentence", "words"], ids=["absent", "null"])
def test_an_override_adds_a_feature(project, name):
    feature = f"components.cn_lattice_ner.model.features.{name}"
    overrides = f"{feature}.@architectures=spacy-cn-lattice.SoftLexicon.v1 {feature}.width=8"
    config = load_config("lattice_lstm_cnn", overrides)
    assert config["components"]["cn_lattice_ner"]["model"]["features"][name] == {
        "@architectures": "spacy-cn-lattice.SoftLexicon.v1",
        "width": 8,
    }


def test_init_can_be_repeated_but_overwrites_nothing(project):
    assert "project run all" in run("-m", "spacy_cn_lattice", "init", ".")
    (project / "project.yml").write_text("mine")
    assert "project.yml exists" in run("-m", "spacy_cn_lattice", "init", ".", code=1)
    assert (project / "project.yml").read_text() == "mine"


@pytest.mark.slow
def test_the_plugins_wheel_holds_the_project(repo, project, tmp_path):
    source = tmp_path / "source"
    for name in ("spacy_cn_lattice", "configs", "assets/sample"):
        shutil.copytree(repo / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for path in filter(os.path.isfile, repo.iterdir()):
        shutil.copy(path, source)
    run("-m", "build", "--no-isolation", source)
    zipfile.ZipFile(next(source.glob("dist/*.whl"))).extractall(tmp_path / "site")
    shutil.rmtree(source)
    run("-m", "spacy_cn_lattice", "init", tmp_path / "new", PYTHONPATH=str(tmp_path / "site"))
    assert (tmp_path / "site/spacy_cn_lattice/py.typed").is_file()

    def read(folder):
        return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}

    assert read(tmp_path / "new") == read(project)


@pytest.mark.slow
def test_a_misspelt_variable_is_refused(project):
    output = run("-m", "weasel", "run", "check", ".", "--vars.bsae", "general", code=1)
    assert "no variable 'bsae'. Leave it out, or write --vars.base" in output


@pytest.mark.parametrize(
    ("typed", "is_refused"),
    [
        ("--vars.version 1.10", True),
        ("--vars.corpus=007", True),
        ("--vars.gpu-id 0", True),
        ("--vars.gpu-id=0 --vars.version 1.0 --vars.run 7 --vars.min_confidence 0.20", False),
    ],
)
def test_a_variable_that_spacy_misreads_is_refused(project, monkeypatch, typed, is_refused):
    monkeypatch.setattr("psutil.Process.cmdline", lambda _: typed.split())
    with pytest.raises(InputError, match=r"--vars\.") if is_refused else nullcontext():
        check_typed_variables()


@pytest.mark.parametrize(
    ("name", "value", "changed"),
    [
        ("overrides", "initialize.components.cn_lattice_ner.lexicon=[jieba,a.txt]", "a.txt"),
        ("vectors", "a.txt", "a.txt"),
        ("base", "base", "base/meta.json"),
    ],
)
@pytest.mark.filterwarnings("ignore:The base keeps")
def test_a_changed_resource_changes_the_deps_of_training(project, repo, name, value, changed):
    def note(**variables):
        Variables(**variables).make_recipe()
        return get_checksum("encoders")

    shutil.copytree(repo / "tests/data/pipelines/af17298/default", "base")
    (project / "a.txt").write_text("1 2\n梨 0.1 0.2\n", "utf-8")
    (project / "encoders").mkdir(exist_ok=True)
    bare, first = get_checksum("encoders"), note(**{name: value})
    assert note(**{name: value}) == first != bare
    (project / changed).write_bytes((project / changed).read_bytes() + b"\n")
    assert note(**{name: value}) not in (first, bare)
    assert note() == bare


def test_train_alone_runs_again_when_a_word_list_has_changed(project, monkeypatch):
    steps = []

    def run_command(command, capture):
        steps.append(command[4])
        if command[4] != "train":
            CliRunner().invoke(app, command[3:], catch_exceptions=False)

    monkeypatch.setattr("weasel.cli.run.run_command", run_command)
    project_run(project, "convert")
    overrides = {"vars.overrides": "initialize.components.cn_lattice_ner.lexicon=[a.txt]"}
    counts = []
    for word in ("香梨", "香梨", "鸭梨"):
        (project / "a.txt").write_text(word, "utf-8")
        project_run(project, "train", overrides=overrides)
        counts.append(steps.count("train"))
    assert counts == [1, 1, 2]
