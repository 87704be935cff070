"""Pipes, signals and worker processes."""

import json
import signal
import subprocess
import sys
import time
from contextlib import closing
from itertools import count, islice
from pathlib import Path

import pytest

from spacy_cn_lattice.bulk.processes import tag_in_processes
from spacy_cn_lattice.bulk.types import Chunk, ChunkPlace, Job, TagSettings
from spacy_cn_lattice.textio import texts as reading

LINES = "".join(f"第{i}次到南京市\n" for i in range(30_000)).encode()


def test_workers_give_the_same_output_and_reports(tag, ruler, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK_BYTES", 200)
    Path("in").mkdir()
    Path("in/a.txt").write_bytes(LINES[:5000] + b"\xff\n\n" + LINES[:500])
    Path("in/b.txt").touch()
    Path("in/c.jsonl").write_bytes('{"id": 1, "text": "长江大桥"}'.encode())
    one = tag(ruler, "in", "-q")
    assert "a.txt, line" in one.err
    assert "--encoding" in one.err
    assert tag(ruler, "in", "-q", "--n-process", 2) == one


def test_workers_read_a_bounded_way_ahead(ruler):
    numbers = count(1)
    endless = (Chunk(ChunkPlace(Job(None, None), n, False), [{"text": "南京市"}]) for n in numbers)
    with closing(tag_in_processes(TagSettings(str(ruler)), endless, n_workers=2)) as results:
        assert [result.place.n_bytes for result in islice(results, 50)] == list(range(1, 51))
    assert next(numbers) < 60


def test_error_of_a_loading_worker_reaches_the_user(tag):
    Path("a.txt").touch()
    assert "Cannot load the pipeline 'absent'" in tag("absent", "a.txt", "--n-process", 2).err


@pytest.mark.slow
def test_killed_worker_ends_the_run(start, with_spy, ruler, tmp_path):
    process = start(with_spy(ruler), "-", "-o", "out.jsonl", "--n-process", "2")
    out, err = process.communicate(LINES + b"KILL\n" + LINES, timeout=300)
    assert (process.returncode, out) == (1, b"")
    assert b"died" in err
    assert b"Traceback" not in err
    assert not list(tmp_path.glob("*.jsonl")) + list(tmp_path.glob(".*.partial"))


def test_line_is_answered_at_once_and_a_closed_pipe_is_no_error(start, with_spy, ruler):
    process = start(with_spy(ruler), "-")
    process.stdin.write("南京市\n".encode())
    process.stdin.flush()
    assert json.loads(process.stdout.readline())["ents"][0]["end"] == 3
    process.stdout.close()
    _, err = process.communicate(b"more\n", timeout=300)
    assert (process.returncode, err) == (141, b"A component may print.\n")


@pytest.mark.parametrize(
    ("number", "n_process"),
    [(signal.SIGINT, "1"), (signal.SIGTERM, "2"), (signal.SIGKILL, "2")],
    ids=["SIGINT", "SIGTERM", "SIGKILL"],
)
@pytest.mark.slow
def test_interrupted_run_leaves_nothing_that_looks_complete(
    start, ruler, tmp_path, number, n_process
):
    # A test run in the background inherits an ignored SIGINT.
    prelude = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    process = start(ruler, "-", "-o", "out/a.jsonl", "--n-process", n_process, prelude=prelude)
    process.stdin.write(LINES * 2)
    process.stdin.flush()
    deadline = time.monotonic() + 300
    while not list(tmp_path.glob("out/.*.partial/*")):
        assert time.monotonic() < deadline, "no output was started"
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(number)
    process.wait(timeout=300)
    # The workers hold standard error open, so this returns only once they are gone too.
    _, err = process.communicate(timeout=300)
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert b"Traceback" not in err
    left = [path.suffix for path in (tmp_path / "out").iterdir()]
    assert left == ([".partial"] if number == signal.SIGKILL else [])


def test_ray_is_imported_only_when_asked_for():
    code = "import sys, spacy_cn_lattice.cli, spacy_cn_lattice.bulk.run; exit('ray' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_workers_warning_is_shown_once(tag, trained_path):
    Path("a.txt").touch()
    Path("ids.csv").write_text("word,id\n北京,1\n北京,2", "utf-8")
    err = tag(trained_path, "a.txt", "--words", "ids.csv", "--n-process", 2, "-q").err
    assert [line[:13] for line in err.splitlines()] == ["Warning: '北京'"]
