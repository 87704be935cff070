"""What releases stored and showed still holds. Nothing that a release stored is made again."""

import inspect
import pkgutil
import re
import shlex
import shutil
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pytest
import spacy
import srsly
import stored
import typer
from typer.testing import CliRunner
from weasel.util import load_project_config

from spacy_cn_lattice import make_example
from spacy_cn_lattice.cli import app
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.layers.pretrained.encoder import read_encoder
from spacy_cn_lattice.layers.pretrained.guesses import Guesser
from spacy_cn_lattice.pipeline.storage import FORMAT_VERSION

STORED = stored.DATA / "pipelines"
PROJECTS = stored.DATA / "projects"
GROUP = typer.main.get_command(app)
COMMANDS = {name: GROUP.get_command(None, name) for name in GROUP.list_commands(None)}
# CHANGELOG.md gives the upgrade step for each of these.
REMOVED_FLAGS = {"add-words": {"--encoding"}}


def each(folder, pattern):
    paths = sorted(folder.glob(pattern))
    assert paths
    ids = [path.relative_to(folder).as_posix() for path in paths]
    return pytest.mark.parametrize("path", paths, ids=ids)


def get_flags(command):
    return {flag for parameter in command.params for flag in parameter.opts}


def assert_parameters(function, names):
    """Each is still there, and one that can be given by position is where it was."""
    parameters = inspect.signature(function).parameters
    assert set(names.split()) <= parameters.keys(), function
    for name, parameter in zip(names.split(), parameters.values(), strict=False):
        assert parameter.name == name or parameters[name].kind is parameter.KEYWORD_ONLY, function


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_pipeline_predicts_what_it_did(version):
    nlp = spacy.load(STORED / f"format_{version}")
    for row in srsly.read_jsonl(STORED / f"format_{version}.jsonl"):
        found = [[e.start_char, e.end_char, e.label_, e._.score] for e in nlp(row["text"]).ents]
        assert found == [[*ent[:3], pytest.approx(ent[3], abs=1e-3)] for ent in row["ents"]]
        words = nlp.get_pipe("cn_lattice_ner").match_words(row["text"])
        assert [word for _, _, word in words] == row["words"]


@pytest.mark.parametrize("path", stored.WITHOUT_BERT, ids=stored.get_id)
def test_a_releases_pipeline_predicts_what_it_did(path, tmp_path):
    stored.check_predictions(path, tmp_path)


@pytest.mark.parametrize("path", stored.WITHOUT_BERT, ids=stored.get_id)
@pytest.mark.slow
def test_a_releases_pipeline_goes_on_training(path):
    stored.check_training(path)


def test_every_architecture_and_factory_is_in_a_stored_pipeline():
    configs = "\n".join(path.read_text("utf-8") for path in STORED.rglob("config.cfg"))
    used = set(re.findall(r'^(?:@architectures|factory) = "(.*)"$', configs, re.MULTILINE))
    groups = [entry_points(group=group) for group in ("spacy_architectures", "spacy_factories")]
    ours = {e.name for group in groups for e in group if e.module.startswith("spacy_cn_lattice.")}
    assert {"cn_lattice_ner", "spacy-cn-lattice.Tagger.v1"} <= ours <= used


@each(PROJECTS, "*/encoders/*.encoder")
@pytest.mark.filterwarnings("ignore:The lexicon has only")
def test_a_releases_encoder_gives_the_vectors_that_it_did(path):
    row = srsly.read_json(path.with_suffix(".json"))
    nlp = spacy.blank("zh")
    nlp.add_pipe("tok2vec", config={"model": {**row["model"], "pretrained": str(path)}})
    nlp.initialize()
    np.testing.assert_allclose(nlp(row["text"]).tensor, row["vectors"], atol=1e-3)


@each(PROJECTS, "*/encoders/*.encoder")
@pytest.mark.filterwarnings("ignore:The lexicon has only")
def test_training_starts_from_a_releases_encoder(path):
    spacy.util.fix_random_seed(0)
    config = spacy.util.load_config(STORED / path.parts[-3] / "pretrained" / "config.cfg")
    config["initialize"]["components"]["cn_lattice_ner"].update(lexicon=[], pretrained=str(path))
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    nlp.initialize(lambda: [make_example(nlp, *stored.LESSON)])
    # An encoder that did not fit would be passed over, and leave no fixed table.
    chars = nlp.get_pipe("cn_lattice_ner").model.get_ref("chars")
    assert any(layer.attrs.get("fixed") for layer in chars.walk())
    stored.assert_learns(nlp, *stored.LESSON)


def test_an_encoder_with_names_gives_the_guesses_that_it_did():
    path = stored.DATA / "encoders" / "format_2.encoder"
    row = srsly.read_json(path.with_suffix(".json"))
    batch = join_texts([row["text"]])
    kinds = Guesser(read_encoder(path))(batch.codes, batch.offsets).kinds
    np.testing.assert_allclose(kinds, row["kinds"], atol=1e-3)


@each(PROJECTS, "*/corpus/*/*.spacy")
def test_a_releases_corpus_holds_what_was_converted(path):
    rows = srsly.read_jsonl(path.parents[2] / "assets" / path.parent.name / f"{path.stem}.jsonl")
    found = [(r.text, [list(span) for span in r.spans], r.unknown) for r in read_corpus(path)]
    assert found == [(row["text"], sorted(row["label"]), []) for row in rows]


@each(PROJECTS, "*/configs/*.cfg")
def test_a_releases_config_resolves(path):
    config = spacy.util.load_config(path, overrides={"paths.train": "-", "paths.dev": "-"})
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    filled = nlp.config.interpolate()
    spacy.registry.resolve(filled["training"], schema=spacy.schemas.ConfigSchemaTraining)
    for name, arguments in filled["initialize"]["components"].items():
        assert (
            arguments.keys() <= inspect.signature(nlp.get_pipe(name).initialize).parameters.keys()
        )


@each(PROJECTS, "*/project.yml")
def test_a_releases_project_keeps_its_commands_flags_and_variables(path, repo):
    old, new = srsly.read_yaml(path), srsly.read_yaml(repo / "project.yml")
    assert old["vars"].keys() <= new["vars"].keys()
    assert old["workflows"].keys() <= new["workflows"].keys()
    for line in (line for command in old["commands"] for line in command["script"]):
        _, _, module, group, name, *arguments = shlex.split(line)
        assert module == "spacy_cn_lattice"
        assert set(arguments[::2]) <= get_flags(COMMANDS[group].commands[name]), line


@each(STORED, "*/shown.json")
def test_a_releases_commands_keep_their_flags(path):
    for name, flags in srsly.read_json(path)["flags"].items():
        assert set(flags.split()) - REMOVED_FLAGS.get(name, set()) <= get_flags(COMMANDS[name])


@each(STORED, "*/shown.json")
def test_a_releases_names_keep_their_places_and_parameters(path):
    shown = srsly.read_json(path)
    for name, parameters in shown["names"].items():
        found = pkgutil.resolve_name(name)
        if parameters:
            assert_parameters(found, parameters)
    for name, parameters in shown["registered"].items():
        assert_parameters(spacy.registry.get(*name.split()), parameters)


@each(STORED, "*/shown.json")
def test_a_releases_components_keep_their_methods_and_defaults(path):
    for name, shown in srsly.read_json(path)["components"].items():
        nlp = spacy.blank("zh")
        component = nlp.add_pipe(name, config=shown["config"])
        for method, parameters in shown["methods"].items():
            assert_parameters(getattr(component, method), parameters)
        defaults = nlp.get_factory_meta(name).default_config
        assert {key: defaults[key] for key in shown["settings"]} == shown["settings"]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_the_last_releases_workflows_run_from_its_encoder(sample, tmp_path, monkeypatch):
    """In this process and with a tiny model. test_runs.py has `spacy project` run `all`."""
    monkeypatch.chdir(shutil.copytree(PROJECTS / "cc6bc76", tmp_path / "project"))
    config = spacy.util.load_config("configs/default.cfg")
    tiny = spacy.util.load_config(STORED / "cc6bc76" / "pretrained" / "config.cfg")
    config["components"] = tiny["components"]
    config["initialize"]["components"]["cn_lattice_ner"]["lexicon"] = []
    config["training"]["max_steps"] = 10
    config.to_disk("configs/tiny.cfg", interpolate=False)
    Path("raw.txt").write_text("\n".join(r.text for r in sample["train"][100:400]), "utf-8")
    shared = {"corpus": "goods", "config": "tiny", "pretrained": "encoders/adapted.encoder"}
    workflows = {
        "all": {},
        "curve": {"folds": 2},
        "distill": {"run": "student", "teacher": "tiny", "raw": "raw.txt"},
        "bootstrap": {"raw": "raw.txt", "seeds": "GOODS=香梨,鸭梨;LOC=广西,四川"},
    }
    for workflow, variables in workflows.items():
        overrides = {f"vars.{name}": value for name, value in (shared | variables).items()}
        project = load_project_config(Path(), overrides=overrides)
        commands = {command["name"]: command for command in project["commands"]}
        # Every package step calls the same command, and a wheel is slow to build.
        for name in (name for name in project["workflows"][workflow] if "package" not in name):
            for line in commands[name]["script"]:
                result = CliRunner().invoke(app, shlex.split(line)[3:], catch_exceptions=False)
                assert result.exit_code == 0, result.output
            assert all(Path(output).exists() for output in commands[name].get("outputs", ()))
