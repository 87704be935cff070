import pytest
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app


@pytest.fixture(scope="session")
def raw(sample, tmp_path_factory):
    """The sample's training text, without its labels."""
    path = tmp_path_factory.mktemp("raw") / "raw.txt"
    path.write_text("".join(f"{record.text}\n" for record in sample["train"]), "utf-8")
    return path


@pytest.fixture(scope="session")
def invoke():
    def invoke(*args):
        result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke
