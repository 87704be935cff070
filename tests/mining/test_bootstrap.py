"""The `bootstrap` workflow's steps: the cut-off, the user's corrections, and scores on gold."""

import shutil
from pathlib import Path

import pytest
import spacy
import srsly
from weasel.util import load_project_config

from spacy_cn_lattice.cli.project.bootstrap import prepare_gold, read_gold, read_raw
from spacy_cn_lattice.cli.project.corrections import correct_seeds, keep_corrections, write_names
from spacy_cn_lattice.cli.project.layout import is_weak
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.mining.expansion import expand
from spacy_cn_lattice.mining.namelists import read_names
from spacy_cn_lattice.recipes.labelling import keep_labels
from spacy_cn_lattice.types import Mention, Record

NAMES, CORRECTIONS = Path("corpus/mine_weak/names.tsv"), Path("assets/mine.corrections.tsv")
DISEASES = ["肺炎", "糖尿病", "高血压", "白血病", "脑膜炎", "肺结核"]
DRUGS = ["青霉素", "阿司匹林", "布洛芬", "红霉素"]
TEXTS = [
    *(f"医生诊断他患有{name}，需要住院。" for name in DISEASES),
    *(f"她每天服用{name}，效果很好。" for name in DRUGS),
    *(f"医生诊断他患有{name}，需要住院。" for name in ["什么", "问题"]),
    "他昨天在北京买了一台电脑。",
]
GOLD = [
    {"text": "他在北京得了肺炎。", "label": [[2, 4, "LOC"], [6, 8, "dis"]]},
    {"text": "她得了麻疹。", "label": [[3, 5, "dis"]]},
]
SHARED = ["--corpus", "mine", "--raw", "raw.txt"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("raw.txt").write_text("\n".join([*TEXTS, GOLD[0]["text"]]), "utf-8")


def list_names():
    return {entry.word: entry.label for entry in read_names(NAMES).values()}


def rerun():
    """What `project expand` does, with a search that always finds the same."""
    corrections = keep_corrections("mine")
    seeds = correct_seeds({"A": ["甲", "@乙"]}, corrections)
    write_names("mine", seeds, [[name, "A", "0.5", "X", '"a", b'] for name in "丙丁"], corrections)
    return list_names()


def replace(old, new, path=NAMES):
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def write_gold(name):
    Path("assets/mine").mkdir(parents=True, exist_ok=True)
    srsly.write_jsonl(Path("assets/mine", name), GOLD)


def test_the_list_ends_with_the_evidence():
    seeds = {"dis": DISEASES[:2], "dru": DRUGS[:2]}
    # The last line is read in several windows.
    found = expand([*TEXTS[1:], "天气很好，" * 1700 + TEXTS[0]], seeds, top=None).names
    expected = dict.fromkeys(DISEASES[2:], "dis") | dict.fromkeys(DRUGS[2:], "dru")
    assert {name.text: name.label for name in found} == expected


def test_corrections_outlive_reruns_and_the_corpus_folder():
    assert rerun() == dict.fromkeys(["甲", "@乙", "丙", "丁"], "A") and not CORRECTIONS.exists()
    # As a spreadsheet might save it: one seed and one name gone, one relabelled and one new.
    NAMES.write_bytes("name\tlabel\r\n丁\tB\r\n戊\tA\r\n'@乙\tA\r\n".encode("utf-8-sig"))
    expected = {"@乙": "A", "丁": "B", "戊": "A"}
    assert rerun() == rerun() == expected
    shutil.rmtree("corpus")
    assert rerun() == expected
    replace("戊\tA", "丙\tA")
    assert rerun() == {"@乙": "A", "丁": "B", "丙": "A"}
    CORRECTIONS.unlink()
    assert list(rerun()) == ["甲", "@乙", "丙", "丁"]


def test_a_run_that_fails_loses_no_correction():
    rerun()
    replace("丙\tA", "丙\tB")
    keep_corrections("mine")
    replace("丁\tA", "丁\t")
    assert rerun() == {"甲": "A", "@乙": "A", "丙": "B"}


@pytest.mark.parametrize(
    ("row", "cause"), [("戊 A", "has no label"), ("丙\tB", "twice"), ("\tA", "no word")]
)
def test_a_row_that_is_unclear_stops_the_run_and_stays(row, cause):
    rerun()
    NAMES.write_text(written := NAMES.read_text("utf-8") + row, "utf-8")
    with pytest.raises(InputError, match=cause):
        rerun()
    assert NAMES.read_text("utf-8") == written and not CORRECTIONS.exists()


def test_a_list_from_an_earlier_release_is_kept():
    NAMES.parent.mkdir(parents=True)
    NAMES.write_text("戊\tA\n", "utf-8")
    assert "戊" not in rerun()
    assert NAMES.with_name("names.earlier.tsv").read_text("utf-8") == "戊\tA\n"


def test_gold_is_outermost_among_the_seeded_labels():
    outer, inner, innermost = Mention(0, 6, "pro"), Mention(0, 4, "dis"), Mention(0, 2, "sym")
    record = Record("头痛综合治疗", [outer], [], [innermost, inner])
    assert keep_labels([record], {"dis", "sym"})[0].spans == [inner]


def test_the_lines_of_a_gold_document_leave_the_text():
    Path("lines.txt").write_text("产自新疆。\n香梨很甜。\n去了杭州。", "utf-8")
    gold = [{"text": "产自新疆。\n 去了杭州。", "label": [[2, 4, "LOC"]]}]
    Path("assets/long").mkdir(parents=True)
    srsly.write_jsonl("assets/long/test.jsonl", gold)
    prepare_gold("long", "lines.txt")
    assert read_raw("long", "lines.txt") == ["香梨很甜。"]


def test_gold_beside_raw_text_is_the_test_set_and_leaves_the_text(capsys):
    write_gold("test.jsonl")
    srsly.write_jsonl(
        "assets/mine/train.jsonl", [{"text": t, "label": [[0, 1, "A"]]} for t in TEXTS]
    )
    prepare_gold("mine", "raw.txt")
    assert [record.text for record in read_gold("mine")] == [row["text"] for row in GOLD]
    assert read_raw("mine", "raw.txt") == TEXTS
    Path("assets/mine/test.jsonl").write_text("{", "utf-8")
    prepare_gold("mine", "raw.txt")
    assert not read_gold("mine") and "gives no gold" in capsys.readouterr().out


def test_gold_with_none_of_the_labels_gives_no_score(invoke):
    write_gold("test.jsonl")
    prepare_gold("mine", "raw.txt")
    write_names("mine", {"DISEASE": DISEASES}, [], {})
    assert "has no DISEASE" in invoke("project", "annotate", *SHARED).stderr
    assert is_weak(Path("corpus/mine_weak/test.spacy"))


def test_from_a_corrected_list_to_scores_on_gold(invoke):
    write_gold("checked.jsonl")
    step = ["project", "expand", *SHARED, "--seeds", "dis=肺炎,糖尿病"]
    invoke(*step)
    assert list_names()["白血病"] == "dis"
    replace("白血病\tdis", "青霉素\tdru")
    assert "1 deleted, 1 added" in invoke(*step).stdout
    assert "白血病" not in list_names() and list_names()["红霉素"] == "dru"

    invoke("project", "annotate", *SHARED)
    weak = [r for s in ("train", "dev") for r in read_corpus(f"corpus/mine_weak/{s}.spacy")]
    assert sorted(record.text for record in weak) == sorted(TEXTS)
    assert [(r.mentions, r.unknown) for r in weak if "白血病" in r.text] == [([], [])]
    assert is_weak(Path("corpus/mine_weak/dev.spacy"))

    nlp = spacy.blank("zh")
    patterns = [("dis", "肺炎"), ("dis", "麻疹")]
    nlp.add_pipe("entity_ruler").add_patterns([{"label": a, "pattern": b} for a, b in patterns])
    Path("training/mine_weak/a").mkdir(parents=True)
    nlp.to_disk("training/mine_weak/a/model-best")
    result = invoke("project", "evaluate-weak", "--corpus", "mine", "--run", "a", "--package", "a")
    metrics = srsly.read_json("metrics/mine_weak/a.json")
    assert (metrics["ents_f"], metrics["matching"]["ents_f"]) == (1, pytest.approx(2 / 3))
    assert result.stdout.splitlines()[-1].split() == ["All", "100.00", "66.67"]


def test_the_workflow_checks_and_trains_with_its_base(repo):
    config = load_project_config(repo, overrides={"vars.base": "general"})
    scripts = {command["name"]: command["script"][0] for command in config["commands"]}
    assert all("--base 'general'" in scripts[name] for name in ("check-seeds", "train-weak"))
