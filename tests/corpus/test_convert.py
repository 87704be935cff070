"""The command, on the cases in tests/data/cases."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from spacy.tokens import DocBin
from spacy.vocab import Vocab
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.corpus import FORMATS, read_corpus, write_corpus
from spacy_cn_lattice.corpus.examples import get_mentions
from spacy_cn_lattice.errors import InputError

GOOD = sorted((Path(__file__).parents[1] / "data" / "cases" / "good").iterdir())


def convert(*args):
    return CliRunner().invoke(app, ["convert", *map(str, args)], catch_exceptions=False).output


def load(path):
    docs = DocBin().from_disk(path).get_docs(Vocab())
    return [{"text": doc.text, "ents": list(map(list, get_mentions(doc.ents)))} for doc in docs]


@pytest.fixture
def expected(cases):
    return list(map(json.loads, (cases / "expected.jsonl").read_bytes().splitlines()))


@pytest.mark.parametrize("path", GOOD, ids=lambda path: path.name)
def test_good_cases(path, expected, save, tmp_path):
    # The second has no telling name, and is saved as Windows would.
    lines = path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
    for source in (path, save(b"\xef\xbb\xbf" + b"\r\n".join(lines))):
        printed = convert(source, tmp_path / "out.spacy", "--strict")
        assert load(tmp_path / "out.spacy") == expected
        assert printed.startswith("Format: ")
        assert "4 texts, 8 entities (LOC 4, ORG 2, PER 2)\nProblems: 0\n" in printed


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("gbk.bmes", "not utf-8.*--encoding"),
        ("empty.bmes", "the file is empty"),
        ("missing_tag.bmes", "line 3"),
        ("unknown_prefix.bmes", "line 3"),
        ("offset_past_end.jsonl", "line 2"),
        ("truncated.jsonl", "line 2"),
    ],
)
def test_bad_cases(cases, tmp_path, name, cause):
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        convert(cases / "bad" / name, tmp_path / "out.spacy")
    assert not list(tmp_path.iterdir())


def test_options(cases, expected, save, tmp_path):
    convert(cases / "bad" / "gbk.bmes", tmp_path / "out.spacy", "--encoding", "gb18030")
    assert load(tmp_path / "out.spacy")[:3] == expected[:3]
    source, output = save("New I-LOC\nYork I-LOC\n"), tmp_path / "out.json"
    convert(source, output, "--join", "space", "--to", "doccano", "--format", "iob1")
    assert json.loads(output.read_bytes()) == {
        "text": "New York",
        "label": [[0, 8, "LOC"]],
        "offsets": "utf16",
        "unknown": [],
    }


def test_the_input_is_never_replaced_and_the_output_never_read(save, tmp_path):
    source = save("沪 S-LOC\n", "a.bmes")
    for args in [(source, source), (tmp_path, source), (source, tmp_path)]:
        with pytest.raises(InputError, match="also an input"):
            convert(*args)
    for _ in range(2):
        assert "1 text, 1 entity" in convert(tmp_path, tmp_path / "all.spacy")


def test_an_ascii_locale_changes_nothing(save, tmp_path):
    env = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    source, output = save("沪 S-地名\n京 E-地名\n"), tmp_path / "out.bmes"
    command = [sys.executable, "-m", "spacy_cn_lattice", "convert", source, output]
    done = subprocess.run(command, env=env, capture_output=True, encoding="utf-8", check=True)
    assert "data.txt, line 2: broken span '京'" in done.stdout
    failed = subprocess.run([*command, "--strict"], env=env, capture_output=True, encoding="utf-8")
    assert failed.returncode == 1
    assert failed.stderr.startswith(f"Error: {source}, line 2: broken span '京'")
    assert output.read_text("utf-8") == "沪 S-地名\n京 -\n\n"


@settings(max_examples=300)
@given(
    path=st.sampled_from(GOOD),
    format=st.none() | st.sampled_from(list(FORMATS)),
    edits=st.lists(
        st.tuples(
            st.integers(0, 2500), st.integers(0, 30), st.text('\n\t ,"[]{}:/-BO09\x02', max_size=3)
        ),
        max_size=3,
    ),
)
def test_damage_never_ends_in_a_traceback(tmp_path_factory, path, format, edits):
    text = path.read_text("utf-8")
    for position, length, insertion in edits:
        start = position % (len(text) + 1)
        text = text[:start] + insertion + text[start + length :]
    source = tmp_path_factory.mktemp("damaged") / path.name
    source.write_text(text, "utf-8")
    with suppress(InputError):
        write_corpus(read_corpus(source, format=format), source.with_name("out.spacy"))
