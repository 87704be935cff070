"""The job on a real local Ray."""

import ipaddress
import json
import socket
import sys
import time
from pathlib import Path

import pytest

SMALL_ROUNDS = """
from spacy_cn_lattice.bulk import ray_data
from spacy_cn_lattice.textio import texts
texts.CHUNK_BYTES = 2_000
ray_data.ROUND_BYTES_PER_WORKER = 10_000
"""
# A driver that joins a Ray on the loopback address has to stay on it too.
STAY_ON_LOOPBACK = "import os; os.environ['RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER'] = '0'"


@pytest.mark.slow
def test_ray_equals_one_process_with_a_worker_killed(tag, start, with_spy, trained_path):
    pytest.importorskip("ray")
    import psutil  # Ray brings its own.

    texts = [f"第{i}批青禾蜜柚产自福建平和。" for i in range(700)]
    texts[300:300] = ["KILL", ""]
    lines = [json.dumps({"id": i, "text": text}).encode() + b"\n" for i, text in enumerate(texts)]
    lines[500] = b"{\n"
    Path("in.jsonl").write_bytes(b"".join(lines))
    Path("words.txt").write_bytes("青禾蜜柚\tPRODUCT".encode())
    expected = tag(trained_path, "in.jsonl", "--words", "words.txt")
    assert expected.records[0]["ents"]

    options = ["--words", "words.txt", "-o", "ray.jsonl", "--ray", "local", "--n-process", "2"]
    process = start(with_spy(trained_path), "-", *options, prelude=SMALL_ROUNDS)
    process.stdin.write(b"".join(lines))
    process.stdin.flush()
    deadline = time.monotonic() + 600
    while not Path("killed").exists():
        assert time.monotonic() < deadline, "no worker reached the line that kills it"
        assert process.poll() is None, process.stderr.read().decode()
        time.sleep(0.1)

    # Standard input is still open, so Ray is up: it must be private, and another run can join it.
    family = psutil.Process(process.pid).children(recursive=True)
    hosts, arguments = set(), []
    for member in [psutil.Process(process.pid), *family]:
        try:
            hosts |= {c.laddr.ip for c in member.net_connections() if c.status == "LISTEN"}
            arguments += member.cmdline()
        except psutil.NoSuchProcess:
            continue
    assert hosts
    assert all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts)
    assert not [argument for argument in arguments if argument.endswith("dashboard.py")]

    address = next(a.split("=")[1] for a in arguments if a.startswith("--gcs-address="))
    options = ["--words", "words.txt", "--ray", address]
    # Its first round is one chunk, and it is stopped while it waits for more.
    prelude = f"{STAY_ON_LOOPBACK}{SMALL_ROUNDS}ray_data.ROUND_BYTES_PER_WORKER = 1"
    guest = start(trained_path, "-", *options, prelude=prelude)
    guest.stdin.write(lines[0])
    guest.stdin.flush()
    assert guest.stdout.readline() == expected.out.splitlines(keepends=True)[0]
    guest.terminate()
    assert guest.wait(timeout=600) == 143
    assert b"SIGTERM received" not in guest.stderr.read()

    out, err = process.communicate(timeout=600)
    assert Path("ray.jsonl").read_bytes() == expected.out, err.decode()
    assert (process.returncode, out) == (1, b"")
    assert b"standard input, line 501: not valid JSON" in err
    assert b"Traceback" not in err

    loads = Path("loads").read_text().split()
    assert len(loads) == len(set(loads)) <= 6, "each process loads the pipeline once"
    assert Path("killed").read_text() in loads[1:]


@pytest.fixture
def tag_on(tag, ruler, monkeypatch):
    monkeypatch.setattr("os.environ", {})
    Path("a.txt").touch()
    return lambda address: tag(ruler, "a.txt", "--ray", address).err


def test_missing_extra_gives_the_install_command(tag_on, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "pip install" in tag_on("local")


@pytest.mark.parametrize("address", ["", "head", "head:port", "ray://head:10001"])
def test_malformed_address(tag_on, address):
    assert "Give local, auto, or the HOST:PORT" in tag_on(address)


def test_address_where_nothing_listens(tag_on):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        assert "No Ray answers" in tag_on(f"127.0.0.1:{reserved.getsockname()[1]}")
