"""The whole job from Python, with no project."""

import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
import spacy
import srsly
from typer.testing import CliRunner

import spacy_cn_lattice as cn
from spacy_cn_lattice.cli import app
from spacy_cn_lattice.corpus.splits import split_off
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.recipes import rehearsal
from spacy_cn_lattice.recipes.assemble import assemble
from spacy_cn_lattice.recipes.credits import INHERITED, credit, inherit, pool
from spacy_cn_lattice.recipes.train import Recipe

NER = "cn_lattice_ner"
TINY = Path(__file__).parent.parent / "data" / "pipelines" / "af17298" / "default"
SHORT = {"training.max_steps": 40, "training.optimizer.learn_rate.warmup_steps": 5}
PAIRS = [("苏念去了杭州。", [(0, 2, "PER"), (4, 6, "LOC")]), ("他在南京。", {"LOC": ["南京"]})]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_meta(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return json.loads(archive.read("zh_mine/meta.json"))


def describe(nlp, records):
    return list(nlp.get_pipe(NER).find_mentions(record.text for record in records))


def test_importing_the_package_loads_none_of_the_work():
    code = "import sys, spacy_cn_lattice as cn; assert 'numba' not in sys.modules; "
    code += "assert all(callable(getattr(cn, name)) for name in cn.__all__[1:])"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("base", [None, TINY], ids=["default", "base"])
@pytest.mark.filterwarnings("ignore:The base keeps")
@pytest.mark.slow
def test_train_gives_the_projects_pipeline(base, sample, monkeypatch):
    monkeypatch.setattr(rehearsal, "EXTRA_CHARS", 1000)
    CliRunner().invoke(app, ["init", "."])
    splits = {
        split: [r._replace(mentions=[m for m in r.mentions if m.label != "ORG"]) for r in records]
        for split, records in sample.items()
    }
    for split, records in splits.items():
        cn.write_corpus(records, f"assets/mine/{split}.bmes")
    overrides = " ".join(f"{key}={value}" for key, value in SHORT.items())
    for step in (
        ["convert"],
        ["train", "--seed", "3", "--overrides", overrides, "--base", str(base)],
    ):
        CliRunner().invoke(app, ["project", *step, "--corpus", "mine"], catch_exceptions=False)
    theirs = spacy.load("training/mine/default/model-best")
    ours = cn.train("assets/mine/train.bmes", dev=splits["dev"], base=base, seed=3, overrides=SHORT)
    assert ours.get_pipe(NER).cfg == theirs.get_pipe(NER).cfg and ours.config == theirs.config
    assert ours.get_pipe(NER).cfg["ceiling"] < 1
    assert describe(ours, sample["test"]) == describe(theirs, sample["test"])


def test_train_splits_off_dev_shows_its_progress_and_leaves_nothing(sample, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(Path.cwd()))
    nlp = cn.train(iter(sample["train"]), config="hmm")
    assert nlp.get_pipe(NER).cfg["ceiling"] < 1 and 0.5 < nlp.meta["performance"]["ents_f"] < 1
    assert not list(Path().iterdir()) and nlp.path is None
    assert nlp.config["paths"]["train"] is None
    printed = capsys.readouterr()
    assert not printed.out and "Training: 100%" in printed.err and "<00:00" in printed.err


def test_a_few_texts_are_all_learnt_and_nothing_is_calibrated():
    with pytest.warns(UserWarning, match="nothing is calibrated"):
        nlp = cn.train(PAIRS, overrides=SHORT, output="out")
    for pipeline in (nlp, spacy.load("out/model-best"), spacy.load("out/model-last")):
        assert [e.text for text, _ in PAIRS for e in pipeline(text).ents] == [
            "苏念",
            "杭州",
            "南京",
        ]
        assert pipeline.meta["performance"] == {}
    assert sorted(path.name for path in Path("out").iterdir()) == ["model-best", "model-last"]


def test_a_dev_set_too_small_to_calibrate_on_is_pointed_out():
    with pytest.warns(UserWarning, match="not calibrated"):
        cn.train(PAIRS, dev=PAIRS, config="hmm")


@pytest.mark.filterwarnings("ignore")
def test_train_takes_a_configs_path_nested_overrides_and_a_loaded_base(repo, monkeypatch):
    overrides = {"components": {NER: {"threshold": 0.25}}}
    nlp = cn.train(
        PAIRS, config=shutil.copy(repo / "configs/hmm.cfg", "a.cfg"), overrides=overrides
    )
    assert nlp.get_pipe(NER).threshold == 0.25 and nlp.get_pipe(NER).model.name == "hmm"

    monkeypatch.setattr(rehearsal, "EXTRA_CHARS", 100)
    base = spacy.load(TINY)
    before = base.to_bytes(exclude=["vocab"])
    options = {"drop": ["ORG"], "rehearse": ["香梨很甜。"], "overrides": {"training.max_steps": 2}}
    assert cn.train(PAIRS, base=base, **options).pipe_labels[NER] == ["LOC", "PRODUCT", "PER"]
    assert base.to_bytes(exclude=["vocab"]) == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"config": "defualt"}, "The configs are .*default"),
        ({"config": "missing.cfg"}, "no config 'missing.cfg'"),
        ({"overrides": {"max_steps": 5}}, "write training.max_steps"),
        ({"overrides": {"training.dropout": "some"}}, "dropout"),
        ({"overrides": {"paths.train": "other.spacy"}}, "The corpus decides"),
        ({"config": "hmm", "overrides": {"paths.vectors": "a.vec"}}, "no setting paths.vectors"),
        ({"drop": "PER"}, "Give `base` too"),
        ({"base": TINY, "rehearse": "missing.txt"}, "`rehearse` is"),
        ({"corpus": [("你好。", [])]}, "no entities"),
        ({"corpus": []}, "empty|no entities"),
    ],
)
def test_train_explains_a_bad_argument_and_names_no_flag(options, message):
    with pytest.raises(InputError, match=message) as caught:
        cn.train(**{"corpus": PAIRS, **options})
    assert "--" not in str(caught.value).splitlines()[0]


def test_evaluate_and_suggest_set_nothing_on_the_pipeline(nlp, sample, monkeypatch):
    ner = nlp.get_pipe(NER)
    unfiltered = cn.evaluate(nlp, sample["test"]).micro
    ner.threshold = 0.9
    monkeypatch.setattr(type(ner), "__setattr__", lambda *_: pytest.fail("a setting changed"))
    result = cn.evaluate(nlp, sample["test"])
    assert result.curve[0.0] == unfiltered and result.micro.predicted < unfiltered.predicted
    assert len(cn.suggest(nlp, [record.text for record in sample["dev"]], top=5)) == 5
    assert (ner.threshold, ner.candidates_key) == (0.9, None)


@pytest.mark.filterwarnings("ignore")
def test_a_result_is_a_page_and_a_frame_in_which_text_stays_text(nlp, sample):
    corpus = [('"></iframe><b>香梨', {"X": ["香梨"]}), *sample["test"][:5]]
    result = cn.evaluate(nlp, corpus, train=sample["train"])
    assert result.metrics()["ents_seen"]["gold"] and len(repr(result)) < 100
    assert result.to_html("page.html") == Path("page.html").read_text("utf-8")
    frame = result._repr_html_()
    assert frame.count("<") == 2 and frame.count('"') == 6 and "香梨" in frame


@pytest.mark.filterwarnings("ignore")
def test_a_wheel_has_the_pipelines_settings_and_only_its_own_scores(sample):
    nlp = cn.train(sample["train"], dev=sample["dev"], config="hmm")
    stale = cn.evaluate(nlp, sample["test"])
    nlp.get_pipe(NER).threshold = 0.6
    with pytest.raises(InputError, match="Evaluate it again"):
        cn.package(nlp, "dist", name="mine", evaluation=stale)
    assert not Path("dist").exists()

    result = cn.evaluate(nlp, sample["test"])
    wheel = cn.package(nlp, "dist", name="mine", version="1.0.0", evaluation=result)
    assert wheel == Path("dist/zh_mine-1.0.0-py3-none-any.whl") and nlp.meta["name"] != "mine"
    assert read_meta(wheel)["performance"]["ents_f"] == pytest.approx(result.micro.f)
    zipfile.ZipFile(wheel).extractall("site")
    (info,) = Path("site").glob("*.dist-info")
    assert "\nLicense: LicenseRef-Other-Terms\n" in (info / "METADATA").read_text("utf-8")
    assert "the terms of its corpus" in next(info.rglob("LICENSE")).read_text("utf-8")
    loaded = spacy.util.load_model_from_init_py(Path("site/zh_mine/__init__.py").resolve())
    assert describe(loaded, sample["dev"]) == describe(nlp, sample["dev"])


@pytest.mark.slow
def test_a_wheel_of_the_general_pipeline_keeps_its_licence_and_claims_no_score():
    meta = read_meta(cn.package(cn.load(), "dist", name="mine"))
    assert meta["license"] == "CC-BY-SA-4.0" and meta["performance"] == {}


def test_suggest_reads_a_file_leaves_out_a_corpus_and_writes_tasks(nlp, sample):
    Path("raw.txt").write_text("\n".join(record.text for record in sample["dev"]), "utf-8")
    first = cn.suggest(nlp, "raw.txt", top=10, output="first.jsonl")
    assert [task["text"] for task in srsly.read_jsonl("first.jsonl")] == [r.text for r in first]
    assert any(record.mentions for record in first)
    with pytest.raises(InputError, match="compare a model with itself"):
        cn.evaluate(nlp, "first.jsonl")
    tasks = list(srsly.read_jsonl("first.jsonl"))
    next(task for task in tasks if task["label"])["label"].pop()
    srsly.write_jsonl("corrected.jsonl", tasks)
    with pytest.warns(UserWarning, match="too small"):
        assert cn.evaluate(nlp, "corrected.jsonl").micro.p < 1
    for known in (first, "first.jsonl"):
        second = cn.suggest(nlp, Path("raw.txt"), top=10, exclude=known)
        assert len({record.text for record in first + second}) == 20
    with pytest.raises(InputError, match="also an input"):
        cn.suggest(nlp, "raw.txt", exclude="first.jsonl", output="first.jsonl")


def test_expand_reads_a_file_or_strings():
    texts = [f"医生诊断他患有{name}，需要住院。" for name in ["肺炎", "糖尿病", "高血压", "白血病"]]
    Path("raw.txt").write_text("\n".join(texts), "utf-8")
    with pytest.warns(UserWarning, match="麻疹 never occurs"):
        found = [
            cn.expand(x, {"dis": ["肺炎", "糖尿病", "麻疹"]}).names for x in (texts, "raw.txt")
        ]
    assert found[0] == found[1] and {name.text for name in found[0]} == {"高血压", "白血病"}


@pytest.mark.slow
def test_the_notebook_walks_from_raw_text_to_a_wheel(repo, tmp_path):
    import nbclient
    import nbformat

    shutil.copytree(repo / "assets" / "sample", "assets/sample")
    (folder := tmp_path / "examples").mkdir()
    notebook = nbformat.read(repo / "examples" / "walkthrough.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=folder)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "Training: 100%" in printed and "Warning" not in printed
    assert any("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs)
    with zipfile.ZipFile(folder / "dist" / "zh_products-1.0.0-py3-none-any.whl") as wheel:
        assert json.loads(wheel.read("zh_products/meta.json"))["performance"]["ents_f"] > 0.8


@pytest.mark.parametrize(
    ("stated", "own", "derived"),
    [
        ("CC BY-SA 4.0", "CC-BY-SA-4.0", "MIT AND CC-BY-SA-4.0"),
        ("mit or apache-2.0", "MIT OR Apache-2.0", "MIT AND (MIT OR Apache-2.0) AND CC-BY-SA-4.0"),
        ("Ours (all)", "LicenseRef-Other-Terms", "MIT AND LicenseRef-Other-Terms AND CC-BY-SA-4.0"),
    ],
)
def test_a_licence_is_an_spdx_expression_and_its_words_are_kept(stated, own, derived):
    base = {"lang": "zh", "name": "base", "version": "1.0", "license": stated}
    base |= credit(base, has_encoder=True)
    assert (base["license"], base["license_terms"]) == (own, stated)
    meta = credit({"vars": {"corpus": "sample"}, INHERITED: inherit("", base)}, has_encoder=True)
    assert meta["license"] == derived and meta["sources"][1]["license"] == stated


def test_a_files_problems_are_warned_of(nlp):
    srsly.write_jsonl("a.jsonl", [{"text": "他在 南京。", "label": [[2, 5, "LOC"]]}])
    with pytest.warns(UserWarning) as caught:
        cn.evaluate(nlp, "a.jsonl")
    assert "whitespace at an edge" in str(caught[0].message)


def test_an_encoder_that_is_named_must_fit(sample):
    with pytest.raises(InputError, match="'large' does not fit"):
        cn.train(sample["train"][:5], overrides={"paths.pretrained": "large"})


@pytest.mark.filterwarnings("ignore")
def test_a_text_that_a_base_learnt_from_is_not_held_out_later(sample, monkeypatch):
    devs, once = [], {"training.max_steps": 1}
    monkeypatch.setattr(Recipe, "calibrate", lambda self, nlp, dev, **_: devs.append(dev))
    first, grown = sample["train"][:60], sample["train"][:300]
    nlp = TINY
    for corpus in (first, grown, grown):
        nlp = cn.train(corpus, config="scratch", base=nlp, drop="all", overrides=once)
    learnt = {record.text for record in first}
    usual = {record.text for record in split_off(grown, ["dev"])["dev"]}
    assert usual & learnt
    assert [{record.text for record in dev} for dev in devs] == [set(), *[usual - learnt] * 2]


@pytest.mark.parametrize("has_dev", [True, False])
@pytest.mark.filterwarnings("ignore:There are too few entities")
def test_a_run_that_stops_between_evaluations_keeps_what_it_learnt(sample, has_dev):
    records = sample["train"][:30]
    settings = SHORT | {"training.max_steps": 1000, "training.max_epochs": 2}
    cn.train(records, dev=records if has_dev else None, overrides=settings, output="run")
    best, last = (Path(f"run/model-{name}/{NER}/model").read_bytes() for name in ("best", "last"))
    assert best == last


def test_evaluations_cannot_be_no_steps_apart():
    with pytest.raises(InputError, match="eval_frequency is 0"):
        Recipe(overrides={"training.eval_frequency": 0})


@pytest.mark.filterwarnings("ignore:The data is too small")
def test_a_vote_has_its_voters_kept_labels_and_credits(sample):
    (voter := spacy.load(TINY)).meta["kept_labels"] = ["ORG"]
    general = {"lang": "zh", "name": "cn_lattice_general", "version": "1", "license": "MIT"}
    voter.meta[INHERITED] = inherit("general", general)
    voter.to_disk("run")
    assemble(["run", "run"], method="majority").to_disk("vote")
    vote, gold = spacy.load("vote"), [record.without({"ORG"}) for record in sample["dev"]]
    assert cn.evaluate(vote, gold).micro == cn.evaluate(voter, gold).micro
    assert vote.get_pipe("cn_lattice_vote").scorer.kept_labels == ["ORG"]
    assert vote.meta[INHERITED]["sources"] == voter.meta[INHERITED]["sources"]
    assert pool([general, {}]) == voter.meta[INHERITED]
