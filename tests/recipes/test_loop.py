"""The commands of docs/loop.md, with the sample's gold in place of a person who corrects."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import srsly

from spacy_cn_lattice.corpus import write_corpus


@pytest.mark.slow
@pytest.mark.xdist_group("loop")
def test_the_page_leads_from_general_to_a_wheel(repo, sample, tmp_path):
    page = (repo / "docs" / "loop.md").read_text("utf-8")
    gold = {record.text: record for record in sample["train"]}
    (tmp_path / "texts.txt").write_text("\n".join([*gold, "库尔勒香梨产自新疆。"]), "utf-8")
    (tmp_path / "names.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1], "utf-8")
    (tmp_path / "site").mkdir()
    env = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        **dict.fromkeys(["PIP_TARGET", "PYTHONPATH"], str(tmp_path / "site")),
        **dict.fromkeys(["PIP_NO_DEPS", "PIP_NO_INDEX", "PIP_DISABLE_PIP_VERSION_CHECK"], "1"),
    }
    batches, output = [], ""
    for command in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        if " run " in command:
            # The steps are the page's, but each training is short.
            config, n_steps = tmp_path / "configs/default.cfg", 4 if " curve " in command else 150
            config.write_text(
                re.sub(r"(?m)^max_steps = .*", f"max_steps = {n_steps}", config.read_text("utf-8")),
                "utf-8",
            )
        done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True)
        output += (done.stdout + done.stderr).decode()
        assert done.returncode == 0, output
        if batch := re.search(r"-o (batch(\d)\.jsonl)", command):
            batches.append([task["text"] for task in srsly.read_jsonl(tmp_path / batch[1])])
            corrected = [gold[text] for text in batches[-1] if text in gold]
            write_corpus(corrected, tmp_path / f"assets/mine/train{batch[2]}.jsonl")

    assert len({text for batch in batches for text in batch}) == 200
    assert "too small to trust" in output
    assert (tmp_path / "metrics/mine/default.curve.html").is_file()
    ents = [ent for line in srsly.read_jsonl(tmp_path / "tagged.jsonl") for ent in line["ents"]]
    assert {"PRODUCT", "LOC", "ORG", "DATE"} <= {ent["label"] for ent in ents}
    assert ("库尔勒香梨", "P17") in {(ent["text"], ent.get("kb_id")) for ent in ents}
