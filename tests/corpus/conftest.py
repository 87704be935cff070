import json

import pytest

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.errors import InputError


@pytest.fixture(scope="session")
def cases(repo):
    return repo / "tests" / "data" / "cases"


@pytest.fixture
def save(tmp_path):
    """Write bytes, text, or a list of objects as JSON lines."""

    def save(content, name="data.txt"):
        if isinstance(content, list):
            content = "".join(json.dumps(item, ensure_ascii=False) + "\n" for item in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode("utf-8"))
        return path

    return save


@pytest.fixture(scope="session")
def marked():
    """Show records as one string: 在[北京 LOC], with {unknown} ranges, and | between texts."""

    def mark(record):
        chars = list(record.text)
        for start, end, label in record.mentions:
            chars[start] = "[" + chars[start]
            chars[end - 1] += f" {label}]"
        for start, end in record.unknown:
            chars[start] = "{" + chars[start]
            chars[end - 1] += "}"
        return "".join(chars)

    return lambda records: "|".join(map(mark, records))


@pytest.fixture
def read(save, marked):
    """Return the marked texts of a file's content, and the names and counts of its findings."""

    def read(content, name="data.txt", **options):
        corpus = read_corpus(save(content, name), **options)
        return marked(corpus), {kind.name: n for kind, n in corpus.report.findings.items()}

    return read


@pytest.fixture
def refusal(read):
    """Return the message that a file's content is refused with."""

    def refusal(content, name="data.txt", **options):
        with pytest.raises(InputError) as caught:
            read(content, name, **options)
        return str(caught.value)

    return refusal
