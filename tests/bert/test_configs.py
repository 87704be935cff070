"""The BERT configs through the project, with a tiny transformer."""

import contextlib
import shutil
import zipfile

import pytest
import spacy
import srsly
from spacy.cli.debug_config import debug_config
from spacy.cli.debug_data import debug_data
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.cli.init import write_project
from spacy_cn_lattice.corpus import write_corpus
from spacy_cn_lattice.recipes.assemble import assemble

CONFIGS = ["bert_crf", "bert_softlexicon"]
SHORT = (
    "paths.bert=bert components.transformer.model.learn_rate_scale=1 training.max_steps=120 "
    "training.batcher.size=2500 training.optimizer.learn_rate.rate=0.01 "
    "training.optimizer.learn_rate.warmup_steps=10"
)
TEXTS = ["", " ", "\r\n", "库尔勒香梨产自新疆。", "A  股😀𠮷\0“香梨”", "河北的鸭梨，" * 40]


def describe(doc):
    return [
        (e.start_char, e.end_char, e.label_, pytest.approx(e._.score, abs=1e-4)) for e in doc.ents
    ]


@pytest.fixture(scope="module")
def project(tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_project(folder)
    shutil.copytree(tiny_bert, folder / "bert")
    steps = [["convert"]]
    for name in CONFIGS:
        steps.append(["train", "--run", name, "--config", name, "--overrides", SHORT])
        steps.append(["evaluate", "--run", name, "--package", name])
        steps.append(["package", "--run", name, "--package", name, "--version", "1.0.0"])
    with contextlib.chdir(folder):
        for step in steps:
            result = CliRunner().invoke(app, ["project", *step, "--corpus", "sample"])
            assert result.exit_code == 0, result.output
    shutil.rmtree(folder / "bert")
    return folder


def load(project, name, **settings):
    config = {f"components.cn_lattice_ner.{key}": value for key, value in settings.items()}
    return spacy.load(project / "training/sample" / name / "model-best", config=config)


@pytest.mark.parametrize("name", CONFIGS)
def test_the_wheel_needs_no_source_and_a_text_no_batch(project, name, tmp_path):
    assert srsly.read_json(project / f"metrics/sample/{name}.json")["ents_f"] > 0.3
    zipfile.ZipFile(project / f"packages/zh_{name}-1.0.0-py3-none-any.whl").extractall(tmp_path)
    packaged = spacy.util.load_model_from_init_py(tmp_path / f"zh_{name}" / "__init__.py")
    assert any(item.startswith("spacy-transformers") for item in packaged.meta["requirements"])
    assert packaged.get_pipe("cn_lattice_ner").cfg["ceiling"] < 1
    nlp = load(project, name)
    assert [describe(doc) for doc in packaged.pipe(TEXTS)] == [describe(nlp(t)) for t in TEXTS]
    assert nlp(TEXTS[-1]).ents[-1].start_char > 220


@pytest.mark.parametrize("name", CONFIGS)
def test_spacys_debug_commands_accept_it(repo, name, tiny_bert, sample, tmp_path):
    overrides = {"paths.bert": str(tiny_bert), "initialize.components.cn_lattice_ner.lexicon": []}
    for split in ("train", "dev"):
        write_corpus(sample[split][:120], tmp_path / f"{split}.spacy")
        overrides[f"paths.{split}"] = str(tmp_path / f"{split}.spacy")
    debug_config(repo / f"configs/{name}.cfg", overrides=overrides)
    debug_data(repo / f"configs/{name}.cfg", config_overrides=overrides)


def test_settings_and_added_words_work(project):
    nlp = load(project, "bert_softlexicon", spans_key="best", candidates_key="all")

    def get_score():
        doc = nlp("当地盛产青禾脆玉梨，远销各地。")
        assert not doc.ents
        scores = zip(doc.spans["all"], doc.spans["all"].attrs["scores"], strict=True)
        return sum(s for span, s in scores if (span.text, span.label_) == ("青禾脆玉梨", "PRODUCT"))

    before = get_score()
    nlp.get_pipe("cn_lattice_ner").add_words(["青禾脆玉梨"], label="PRODUCT")
    assert get_score() > before


def test_each_voter_keeps_its_own_transformer(project, tmp_path):
    paths = [str(project / "training/sample" / name / "model-best") for name in CONFIGS]
    assemble(paths, method="majority").to_disk(tmp_path)
    doc = spacy.load(tmp_path)(TEXTS[3])
    for i, name in enumerate(CONFIGS, 1):
        scores = [ent._.score for ent in load(project, name)(TEXTS[3]).ents]
        assert list(doc.spans[f"voter_{i}"].attrs["scores"]) == pytest.approx(scores, abs=1e-4)


def test_an_override_finds_nested_entities(tiny_bert, sample, tmp_path):
    def add_inner(record):
        """A product's last character is one too."""
        inner = [m._replace(start=m.end - 1) for m in record.mentions if m.label == "PRODUCT"]
        return record._replace(overlapping=[m for m in inner if m not in record.mentions])

    write_project(tmp_path)
    shutil.copytree(tiny_bert, tmp_path / "bert")
    for split, records in sample.items():
        write_corpus(map(add_inner, records), tmp_path / f"corpus/inner/{split}.spacy")
    head = "components.cn_lattice_ner.model.head.@architectures=spacy-cn-lattice.NestedCRFHead.v1"
    steps = [["train", "--config", "bert_crf", "--overrides", f"{SHORT} {head}"]]
    with contextlib.chdir(tmp_path):
        for step in [*steps, ["evaluate", "--package", "inner"]]:
            result = CliRunner().invoke(app, ["project", *step, "--corpus", "inner", "--run", "a"])
            assert result.exit_code == 0, result.output
    metrics = srsly.read_json(tmp_path / "metrics/inner/a.json")
    assert min(metrics["ents_inner"]["r"], metrics["ents_outer"]["r"]) > 0.3
