"""The configs are what their template gives, and spaCy's own checks accept them."""

import runpy
from pathlib import Path

import pytest
from spacy.cli.debug_config import debug_config
from spacy.cli.debug_data import debug_data

from spacy_cn_lattice.corpus import write_corpus

FOLDER = Path(__file__).parents[2] / "configs"
# tests/bert covers the others, with a tiny transformer.
NAMES = sorted(path.stem for path in FOLDER.glob("*.cfg") if not path.stem.startswith("bert_"))


def test_the_configs_are_those_of_the_template():
    rendered = runpy.run_path(str(FOLDER / "template" / "generate.py"))["render_configs"]()
    written = {path.name: path.read_text("utf-8") for path in FOLDER.glob("*.cfg")}
    assert written == rendered, "Edit configs/template/, and run its generate.py."


@pytest.mark.parametrize("name", NAMES)
def test_spacys_debug_commands_accept_it(name, sample, tmp_path):
    """Each exits if it finds an error."""
    overrides = {}
    for split in ("train", "dev"):
        write_corpus(sample[split][:120], tmp_path / f"{split}.spacy")
        overrides[f"paths.{split}"] = str(tmp_path / f"{split}.spacy")
    debug_config(FOLDER / f"{name}.cfg", overrides=overrides)
    # `debug data` initializes the model, and the real dictionaries take seconds to read.
    (tmp_path / "words.txt").write_text("香梨\n新疆\n", "utf-8")
    overrides["initialize.components.cn_lattice_ner.lexicon"] = [str(tmp_path / "words.txt")]
    overrides["paths.vectors"] = None
    debug_data(FOLDER / f"{name}.cfg", config_overrides=overrides)
