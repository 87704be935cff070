import json
import re
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.evaluation.comparison import ModelRuns
from spacy_cn_lattice.reports.plots import speed_plot


def write(path, f1, *, encoding="utf-8", **variables):
    metrics = {"ents_p": f1, "ents_r": f1, "ents_f": f1, "speed": 1e5 * f1, "size": 2e7}
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(metrics | ({"vars": variables} if variables else {})), encoding)
    return path


def compare(*arguments):
    result = CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)
    return [line.split() for line in result.output.splitlines()]


def test_seeds_share_a_row_and_nothing_else_does(tmp_path):
    same = {"corpus": "weibo", "config": "default"}
    first = write(tmp_path / "default.json", 0.5, seed=0, run="default", **same)
    write(tmp_path / "default1.json", 0.6, seed=1, run="default1", encoding="utf-8-sig", **same)
    write(tmp_path / "vectors.json", 0.7, vectors="zh_core_web_md", **same)
    write(tmp_path / "weibo" / "stock.json", 0.4, encoding="utf-16")
    write(tmp_path / "resume" / "default.json", 0.9, corpus="resume", config="default")
    rows = compare(tmp_path, first)
    assert (rows[0], rows[3][:2], rows[5]) == (["resume"], ["default", "1"], ["weibo"])
    assert rows[8:11] == [
        ["vectors", "1", "70.00", "70.00", "70.00", "-", "70,000", "20.0", "-"],
        ["default", "2", "55.00", "55.00", "55.00", "7.07", "55,000", "20.0", "-"],
        ["stock", "1", "40.00", "40.00", "40.00", "-", "40,000", "20.0", "-"],
    ]


def test_a_run_that_had_no_test_set_is_passed_over(tmp_path):
    write(tmp_path / "default.json", 0.5)
    expected = compare(tmp_path)
    (tmp_path / "small.json").write_text('{"fingerprint": "0", "train_seconds": 1, "vars": {}}')
    assert compare(tmp_path) == expected


def test_names_stay_text_in_the_page_and_the_chart(tmp_path):
    files = [write(tmp_path / f"{name}.json", 0.5) for name in ("<script>", "$模型^$")]
    compare(*files, "--html", tmp_path / "page.html", "--chart", tmp_path / "chart.svg")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert page.count("&lt;script&gt;") == 3
    assert "<script>" not in page
    assert {"<script>", "$模型^$"} <= set(
        ElementTree.parse(tmp_path / "chart.svg").getroot().itertext()
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no metrics at"),
        ('{"ents_p": 0.5', "is not JSON"),
        ("[]", "lacks ents_p"),
        ('{"ents_p": 95.1, "ents_r": 95.1, "ents_f": 95.1}', "from 0 to 1"),
        ('{"ents_p": 1, "ents_r": 1, "ents_f": 1, "speed": "fast"}', "speed is 'fast'"),
    ],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "run.json").write_text(content)
    with pytest.raises(InputError, match=message) as error:
        compare(tmp_path / "run.json")
    assert "run.json" in str(error.value)


@pytest.mark.parametrize("speeds", [(15e3, 80e3), (300, 150e3), (30e3,), (22e3, 55e3)])
def test_the_speed_axis_has_a_scale(speeds):
    models = [ModelRuns("m", [{"ents_f": 0.9, "speed": speed}]) for speed in speeds]
    assert len(re.findall(r">\d+,\d{3}<", str(speed_plot(models)))) >= 2
