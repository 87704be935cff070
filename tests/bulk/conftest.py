import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import spacy

from spacy_cn_lattice.cli import main


class Outcome(NamedTuple):
    status: int
    out: bytes
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.decode().splitlines()]


@pytest.fixture(scope="session")
def ruler(tmp_path_factory):
    """The folder of a pipeline that finds 南京市 and 长江大桥 by rule."""
    nlp = spacy.blank("zh")
    patterns = [{"label": "LOC", "pattern": name} for name in ("南京市", "长江大桥")]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    path = tmp_path_factory.mktemp("ruler")
    nlp.to_disk(path)
    return path


@pytest.fixture
def tag(tmp_path, monkeypatch, capfdbinary):
    """Run the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["cn-lattice", "tag", *map(str, args)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capfdbinary.readouterr()
        if isinstance(stop.value.code, str):
            return Outcome(1, out, err.decode() + stop.value.code)
        return Outcome(stop.value.code or 0, out, err.decode())

    return run


@pytest.fixture
def start(tmp_path):
    """Start the command as a process of its own, with the `spy` component installed."""
    site = tmp_path / "site"
    info = site / "spy-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: spy\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[spacy_factories]\nspy = spy:make_spy\n")
    (site / "spy.py").write_bytes(Path(__file__).with_name("spy.py").read_bytes())
    paths = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PYTHONPATH": paths, "SPY_FOLDER": str(tmp_path), "HOME": str(tmp_path)}
    processes = []

    def run(*args, prelude=""):
        code = f"{prelude}\nfrom spacy_cn_lattice.cli import main\nmain()"
        command = [sys.executable, "-c", code, "tag", *args]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        processes.append(subprocess.Popen(command, cwd=tmp_path, env=env, **pipes))
        return processes[-1]

    yield run
    for process in processes:
        with process:
            process.terminate()


@pytest.fixture
def with_spy(tmp_path):
    """Copy a pipeline, with the `spy` component at its end."""

    def copy(path):
        nlp = spacy.load(path)
        nlp.to_disk(tmp_path / "spied")
        config = nlp.config.copy()
        config["nlp"]["pipeline"] = [*nlp.pipe_names, "spy"]
        config["components"]["spy"] = {"factory": "spy"}
        config.to_disk(tmp_path / "spied" / "config.cfg")
        return tmp_path / "spied"

    return copy
