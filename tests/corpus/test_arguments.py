"""A message names the flag of the command that is running, or the argument of a Python call."""

import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.cli.app import respell
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.lexicon.wordlists import read_word_list
from spacy_cn_lattice.textio.files import check_outputs


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("assets/mine").mkdir(parents=True)
    for name, text, encoding in [
        ("gbk.txt", "北 S-LOC", "gbk"),
        ("assets/mine/train.txt", "北 S-LOC", "gbk"),
        ("wide.txt", "A O", "utf-16-le"),
        ("good.txt", "北 S-LOC", "utf-8"),
        ("broken.txt", "北 B-LOC\n京 E-LOC\n人 M-PER", "utf-8"),
        ("names.tsv", "北京\tLOC", "utf-8"),
        ("plain.txt", "北京", "utf-8"),
        ("body.jsonl", '{"body": "北京"}', "utf-8"),
        ("emoji.jsonl", '{"text": "😀在北京了", "label": [[2, 4, "LOC"]]}', "utf-8"),
    ]:
        Path(name).write_text(text + "\n", encoding)


def run(command):
    return CliRunner().invoke(app, command.split(), catch_exceptions=False).output


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("convert gbk.txt a.spacy", "encoding: --encoding gb18030"),
        ("convert wide.txt a.spacy", "--encoding utf-16-le"),
        ("convert good.txt a.spacy --encoding hex", "Unknown --encoding 'hex'"),
        ("convert good.txt a.spacy --format xml", "Unknown --format 'xml'"),
        ("convert plain.txt a.spacy", "cannot tell the format.*--format"),
        ("convert good.txt a.xml", "Or give --to"),
        ("convert good.txt a.txt --to xml", "Unknown --to"),
        ("convert broken.txt a.spacy --strict", "leave out --strict"),
        ("annotate plain.txt a.spacy --words gbk.txt", "encoding: --words-encoding gb18030"),
        ("annotate gbk.txt a.spacy --words names.tsv", "file's --encoding"),
        ("project convert --corpus mine", "--vars.encoding gb18030"),
    ],
)
def test_a_command_names_its_own_flag(command, message):
    with pytest.raises(InputError, match=message):
        run(command)


@pytest.mark.parametrize(
    "command", ["expand body.jsonl --seeds 北京", "annotate plain.txt a.xml --words names.tsv"]
)
def test_a_command_offers_no_flag_that_it_lacks(command):
    with pytest.raises(InputError) as caught:
        run(command)
    assert not re.search("--|`", str(caught.value))


def test_python_callers_are_told_the_argument_even_after_a_command():
    assert "give --offsets utf16" in run("convert emoji.jsonl a.spacy")
    corpus = read_corpus("emoji.jsonl")
    list(corpus)
    assert 'give `offsets="utf16"`' in str(corpus.report)
    with pytest.raises(InputError, match='`encoding="gb18030"`'):
        read_word_list("gbk.txt")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ('Give `drop="PER"`, or `gpu_id=0`.', "Give --vars.drop PER, or --vars.gpu_id 0."),
        ("The spans' `drop` isn't the file's.", "The spans' --vars.drop isn't the file's."),
        ('No. Or try `to="a. b"` now. Or try `drop`.', "No. Or try --vars.drop."),
        ("Install the `ray` extra.", None),
        ("""In '`drop`. Or `to`.' and "`drop`", look.""", None),
    ],
)
def test_only_arguments_are_respelt(message, shown):
    flags = {name: f"--vars.{name}" for name in ("drop", "gpu_id")}
    assert respell(message, flags) == (shown or message)


def test_a_long_text_of_the_user_is_not_reworded():
    Path("plain.txt").write_text("`encoding`" + "好" * 99, "utf-8")
    with pytest.raises(InputError, match=r"'`encoding`好.*give --format"):
        run("convert plain.txt a.spacy")


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_plain_line(trained_path):
    Path("ids.csv").write_text("word,id\n北京,1\n北京,2", "utf-8")
    shown = run(f"add-words {trained_path} ids.csv -o new")
    assert shown.startswith("Warning: ")
    assert ".py" not in shown


def test_a_redirected_input_is_an_input(monkeypatch):
    with Path("body.jsonl").open() as file:
        monkeypatch.setattr("sys.stdin", file)
        with pytest.raises(InputError, match="also an input"):
            check_outputs([Path("body.jsonl")], inputs=[Path("-")])
