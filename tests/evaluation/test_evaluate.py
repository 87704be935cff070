import json
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc
from typer.testing import CliRunner

from spacy_cn_lattice import make_example
from spacy_cn_lattice.cli import app
from spacy_cn_lattice.cli.evaluate import run_evaluation
from spacy_cn_lattice.corpus import read_corpus, write_corpus
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.evaluation import evaluate
from spacy_cn_lattice.pipeline.runner import get_word_matcher
from spacy_cn_lattice.types import Mention, Record

BRIDGE = Record("南京市长江大桥", [Mention(0, 3, "LOC"), Mention(3, 7, "LOC")], [])
VISIT = Record("我  在 南京市", [Mention(5, 8, "LOC")], [])


def make_ruler(label="LOC"):
    nlp = spacy.blank("zh")
    nlp.add_pipe("entity_ruler").add_patterns([{"label": label, "pattern": "南京市"}])
    return nlp


@pytest.fixture
def folder(tmp_path, monkeypatch):
    make_ruler().to_disk(tmp_path / "model")
    write_corpus([BRIDGE, VISIT], tmp_path / "test.spacy")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def run(*args):
    return CliRunner().invoke(app, ["evaluate", *args], catch_exceptions=False).output


def test_the_command_scores_a_stock_pipeline(folder):
    output = run("model", "test.spacy", "--json", "out/m.json", "--html", "out/m.html")
    assert "LOC 100.00 66.67 80.00 3 2" in " ".join(output.split())
    assert "give the training set with --train" in output
    metrics = json.loads((folder / "out/m.json").read_text("utf-8"))
    assert metrics["ents_per_type"] == {"LOC": {"p": 1.0, "r": 2 / 3, "f": 0.8}}
    assert (metrics["ents_p"], metrics["ents_r"], metrics["ents_f"]) == (1.0, 2 / 3, 0.8)
    assert metrics["errors"] == {"wrong_label": 0, "wrong_boundary": 0, "missed": 1, "spurious": 0}
    assert metrics["ece"] is None
    assert metrics["speed"] > 0
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["m.html", "m.json"]


def test_the_training_set_is_found_beside_the_data_unless_named(folder, capsys):
    data = folder / "test.spacy"
    (folder / "train.log").write_text("Training started.\n")
    assert run_evaluation("model", data)["ents_seen"] is None
    assert "not using" in capsys.readouterr().err

    write_corpus([VISIT], folder / "train.spacy")
    metrics = run_evaluation("model", data)
    assert f"Seen names are those in {folder / 'train.spacy'}" in capsys.readouterr().out
    assert metrics["ents_seen"] == {"r": 1.0, "gold": 2}
    assert metrics["ents_unseen"] == {"r": 0.0, "gold": 1}

    assert run_evaluation("model", data, train=data)["ents_seen"] == {"r": 2 / 3, "gold": 3}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("no_such_model test.spacy", "Cannot load the pipeline 'no_such_model'. Give"),
        (". test.spacy", "Cannot load the pipeline"),
        ("test.spacy test.spacy", "Cannot load the pipeline"),
        ("model absent.bmes", "absent.bmes does not exist"),
        ("model empty.bmes", "empty.bmes"),
        ("model test.spacy --train absent.bmes", "absent.bmes does not exist"),
        ("model test.spacy --html model", "model is a folder"),
        ("model test.spacy --html test.spacy", "also an input"),
        ("model test.spacy --html m.json", "another output"),
    ],
)
def test_bad_arguments_are_explained_and_write_nothing(folder, args, message):
    (folder / "empty.bmes").touch()
    with pytest.raises(InputError, match=message):
        run(*args.split(), "--json", "m.json")
    assert not (folder / "m.json").exists()


def test_zeros_from_the_set_up_are_explained(folder):
    make_ruler("GPE").to_disk("other")
    write_corpus([Record("南京市", [], [])], folder / "plain.spacy")
    assert "labels that the data never uses: GPE" in run("other", "test.spacy")
    assert "found no entities" in run("blank:zh", "test.spacy")
    assert "no gold entities" in run("model", "plain.spacy")


def test_texts_beyond_max_length_and_across_batches():
    nlp = make_ruler()
    nlp.max_length = 100
    long = Record("。" * 999 + "南京市", [Mention(999, 1002, "LOC")], [])
    assert evaluate(nlp, [long, VISIT] * 60).micro == (120, 120, 120)
    assert nlp.max_length == 100


def test_a_tokenizer_that_changes_the_text_is_refused():
    nlp = make_ruler()
    nlp.tokenizer = lambda text: Doc(nlp.vocab, words=text.split())
    with pytest.raises(InputError, match="changes the text"):
        evaluate(nlp, [VISIT])


def test_the_command_line_loads_no_plotting_library_or_segmenter():
    code = "import sys, spacy_cn_lattice.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "fontTools", "jieba"} & set(loaded)


class TestLatticePipeline:
    @pytest.fixture(scope="class")
    @staticmethod
    def records(repo):
        return list(read_corpus(repo / "assets/sample/test.bmes"))

    @pytest.fixture
    def nlp(self, trained_path):
        return spacy.load(trained_path)

    def test_agrees_with_the_component_s_scorer(self, nlp, records):
        partial = [Record(text, [], [(0, len(text) // 2)]) for text, *_ in records[:40]]
        records = [*records, *partial]
        examples = [make_example(nlp, r.text, r.mentions, unknown=r.unknown) for r in records]
        expected, metrics = nlp.evaluate(examples), evaluate(nlp, records).metrics()
        assert metrics["ents_f"] > 0
        for key in ("ents_p", "ents_r", "ents_f"):
            assert metrics[key] == pytest.approx(expected[key])
        assert 0 < metrics["ece"] < 1

    def test_reads_a_span_group_as_it_reads_ents(self, nlp, records):
        from_ents = evaluate(nlp, records)
        nlp.get_pipe("cn_lattice_ner").spans_key = "names"
        from_group = evaluate(nlp, records)
        assert from_group.per_label == from_ents.per_label
        assert from_group.ece == pytest.approx(from_ents.ece)

    def test_the_curve_foretells_each_threshold_and_is_not_cut_by_it(self, nlp, records):
        curve = evaluate(nlp, records).curve
        ner = nlp.get_pipe("cn_lattice_ner")
        ner.threshold = 0.8
        result = evaluate(nlp, records)
        assert result.micro == curve[0.8] != curve[0]
        assert result.curve == curve
        assert result.threshold == ner.threshold == 0.8
        cut = evaluate(nlp, records, whole_curve=False)
        assert cut.curve[0] == cut.micro == result.micro

    def test_only_a_lattice_pipeline_has_words(self, nlp):
        nlp.get_pipe("cn_lattice_ner").add_words(["青禾"])
        assert (1, 3, "青禾") in get_word_matcher(nlp)("在青禾")
        assert get_word_matcher(make_ruler()) is None
