"""Cross-validation, and what its learning curve says."""

import subprocess
import sys
from pathlib import Path

import pytest
import spacy
import srsly

from spacy_cn_lattice.cli.init import write_project
from spacy_cn_lattice.cli.project.layout import Run
from spacy_cn_lattice.cli.project.steps import cross_validate
from spacy_cn_lattice.cli.project.variables import Variables
from spacy_cn_lattice.corpus import write_corpus
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.evaluation.comparison import find_metrics, read_models
from spacy_cn_lattice.evaluation.curve import Curve, make_point
from spacy_cn_lattice.recipes import curve as workflow
from spacy_cn_lattice.recipes import rehearsal
from spacy_cn_lattice.recipes.train import Recipe
from spacy_cn_lattice.reports.curve import write_curve_page
from spacy_cn_lattice.types import Mention, Record, ScoredMention

TINY = Path(__file__).parent.parent / "data" / "pipelines" / "af17298" / "default"
RUN = Run("mine", "x")


@pytest.fixture
def project(tmp_path, monkeypatch):
    write_project(tmp_path)
    monkeypatch.chdir(tmp_path)


def write_splits(records):
    for i, split in enumerate(["train", "dev", "test"]):
        write_corpus(records[i::3], RUN.get_split(split))


def make_curve(n_texts, *n_right, label="LOC"):
    folds = [[Record("北京", [Mention(0, 2, label)], [])] * (n_texts // 2)] * 2
    right, wrong = ([ScoredMention(0, end, label, 0.9)] for end in (2, 1))
    found = ([right] * n + [wrong] * (n_texts - n) for n in n_right)
    return Curve([make_point(100 * 2**i, folds, row) for i, row in enumerate(found)])


@pytest.mark.parametrize(
    ("counts", "will_pay", "words"),
    [
        (
            (200, 100, 120),
            True,
            "will pay. Going from 100 labelled texts to 200 changed F1 by +10.0",
        ),
        ((2000, 1800, 1804), False, "will pay little"),
        ((20, 10, 11), None, "too early to tell"),
        ((200, 0, 0), None, "too early to tell"),
    ],
)
def test_the_verdict_follows_the_last_gain_and_its_interval(counts, will_pay, words):
    curve = make_curve(*counts)
    assert curve.will_pay is will_pay and words in curve.verdict
    assert curve.gain_interval[0] <= curve.gain <= curve.gain_interval[1]


def test_the_page_has_the_plot_and_the_verdict_and_keeps_text_as_text(tmp_path):
    curve = make_curve(200, 60, 100, 120, label="<b>")
    assert curve.points[-1].per_fold == [1.0, 0.2]
    write_curve_page(tmp_path / "page.html", curve, corpus="<i>c", model="m")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<svg" in page and curve.verdict in page
    assert "&lt;b&gt;" in page and "<i>c" not in page


def test_every_text_is_scored_once_by_a_model_that_never_saw_it(project, sample, monkeypatch):
    calls = []

    def spy(*arguments):
        calls.append([[record.text for record in records] for records in arguments[-2:]])
        return [[] for _ in arguments[-1]]

    monkeypatch.setattr(workflow, "_train_and_tag", spy)
    records = sample["train"][:80] + sample["train"][:20]
    workflow.measure_curve(records, Recipe("hmm"), 4)
    assert len(calls) == 12 and not any(set(given) & set(fold) for given, fold in calls)
    assert sorted(t for _, fold in calls[2::3] for t in fold) == sorted(r.text for r in records)
    for (smaller, fold), (larger, same) in zip(
        calls[::3] + calls[1::3], calls[1::3] + calls[2::3], strict=True
    ):
        assert fold == same and set(smaller) < set(larger)


@pytest.mark.parametrize(
    ("n_texts", "n_folds", "words"), [(9, 5, "at least 20"), (60, 1, "from 2")]
)
def test_too_few_texts_or_folds_are_refused(project, sample, n_texts, n_folds, words):
    with pytest.raises(InputError, match=words):
        workflow.measure_curve(sample["train"][:n_texts], Recipe("hmm"), n_folds)


@pytest.mark.slow
def test_it_goes_on_from_a_base_and_scores_no_text_that_it_learnt(project, sample, monkeypatch):
    monkeypatch.setattr(rehearsal, "EXTRA_CHARS", 200)
    base = spacy.load(TINY)
    base.meta["vars"] = {"corpus": "first"}
    base.to_disk("base")
    records = sample["train"][:70]
    write_corpus(records[60:], Run("first", "").get_split("train"))
    write_splits(
        [r._replace(mentions=[m for m in r.mentions if m.label != "LOC"]) for r in records]
    )
    cross_validate(
        Variables(
            corpus="mine",
            config="scratch",
            run="x",
            overrides="training.max_steps=1",
            base="base",
            folds="2",
        )
    )
    curve = srsly.read_json(RUN.curve)
    # One step teaches nothing, so the score is the base's.
    assert curve["learning_curve"][0]["ents_f"] > 0.5
    assert "LOC" not in curve["learning_curve"][-1]["ents_per_type"]
    assert curve["learning_curve"][-1]["n_texts"] == 30
    assert curve["warnings"] == ["10 texts are left out, since base has learnt from them."]
    with pytest.raises(InputError, match="has learnt from a corpus named first"):
        cross_validate(Variables(corpus="first", config="scratch", base="base"))


@pytest.mark.slow
def test_the_workflow_writes_a_curve_that_compare_passes_over(project):
    command = "-m spacy project run curve . --vars.config hmm --vars.folds 2"
    done = subprocess.run([sys.executable, *command.split()], capture_output=True, check=True)
    assert b"More labels will pay" in done.stdout and b"6/6 [" in done.stderr
    metrics = srsly.read_json("metrics/sample/hmm.curve.json")
    small, middle, large = metrics["learning_curve"]
    assert small["ents_f"] < middle["ents_f"] < large["ents_f"] and large["n_texts"] == 552
    assert Path("metrics/sample/hmm.curve.html").is_file() and not list(Path().glob("training/*"))
    srsly.write_json("metrics/sample/other.json", dict.fromkeys(["ents_p", "ents_r", "ents_f"], 1))
    assert [m.name for m in read_models(find_metrics([Path("metrics")]))["sample"]] == ["other"]
