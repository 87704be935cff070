"""Requests a second of the FastAPI example in docs/deployment.md, while its words change.

    python benchmarks/service.py [--n-clients 8] [--seconds 20]

One uvicorn process serves it. Each request is a sentence of the sample, on a connection that is
kept open. The clients are threads of this process, so run it on a quiet machine.
"""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import count, cycle
from pathlib import Path
from statistics import mean, quantiles
from tempfile import TemporaryDirectory
from typing import Any

import typer

from spacy_cn_lattice.corpus import read_corpus

ROOT = Path(__file__).parent.parent


@contextmanager
def serve() -> Iterator[int]:
    """Run the page's example on a free port of the loopback address, and yield the port."""
    page = (ROOT / "docs" / "deployment.md").read_text("utf-8")
    (code,) = [c for c in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "FastAPI(" in c]
    options = ["--host", "127.0.0.1", "--port", "0", "--no-access-log"]
    env = os.environ | {"OTEL_SDK_DISABLED": "true", "FASTAPI_OTEL_AUTO_CONFIGURE": "false"}
    with TemporaryDirectory() as folder, (log := Path(folder, "log")).open("wb") as output:
        Path(folder, "service.py").write_text(code, "utf-8")
        command = [sys.executable, "-m", "uvicorn", "service:app", "--app-dir", folder, *options]
        with subprocess.Popen(command, env=env, stderr=output) as server:
            try:
                deadline = time.monotonic() + 600
                while not (found := re.search(rb"http://127.0.0.1:(\d+) ", log.read_bytes())):
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(log.read_text("utf-8", errors="replace"))
                    time.sleep(0.1)
                yield int(found[1])
            finally:
                server.kill()


def connect(port: int) -> closing[HTTPConnection]:
    return closing(HTTPConnection("127.0.0.1", port, timeout=120))


def post(connection: HTTPConnection, path: str, body: object) -> tuple[int, Any]:
    connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    response = connection.getresponse()
    content = response.read()
    return response.status, json.loads(content) if response.status == 200 else content


def main(n_clients: int = 8, seconds: float = 20) -> None:
    texts = [record.text for record in read_corpus(ROOT / "assets" / "sample" / "train.bmes")]

    def ask(number: int) -> list[float]:
        waits, own = [], cycle(texts[number::n_clients])
        with connect(port) as connection:
            while (sent := time.perf_counter()) < end:
                status, answer = post(connection, "/mentions", {"text": next(own)})
                assert status == 200, answer
                waits.append(time.perf_counter() - sent)
        return waits

    with serve() as port, ThreadPoolExecutor(n_clients) as pool, connect(port) as connection:
        end, numbers = time.perf_counter() + seconds, count()
        clients = pool.map(ask, range(n_clients))
        while time.perf_counter() < end:
            number = next(numbers)
            ids = {f"青禾{number}号院": f"Q{number}"}
            status, answer = post(connection, "/words", {"label": "ORG", "ids": ids})
            assert status == 204, answer
            time.sleep(0.1)
        waits = [1000 * wait for client in clients for wait in client]
    cuts = quantiles(waits, n=100)
    print(
        f"{len(waits) / seconds:,.0f} requests a second from {n_clients} clients, with "
        f"{mean(map(len, texts)):.0f} characters each and {next(numbers)} updates in all. "
        f"Median {cuts[49]:.1f} ms, 99th percentile {cuts[98]:.1f} ms"
    )


if __name__ == "__main__":
    typer.run(main)
