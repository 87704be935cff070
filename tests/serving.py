"""The FastAPI example of docs/deployment.md under uvicorn, for the tests and the benchmark."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

ROOT = Path(__file__).parent.parent
TOKEN = "for-tests"


@contextmanager
def serve() -> Iterator[int]:
    """Run the page's example on a free port of the loopback address, and yield the port."""
    page = (ROOT / "docs" / "deployment.md").read_text("utf-8")
    (code,) = [c for c in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "FastAPI(" in c]
    options = ["--host", "127.0.0.1", "--port", "0", "--no-access-log"]
    env = os.environ | {"OTEL_SDK_DISABLED": "true", "FASTAPI_OTEL_AUTO_CONFIGURE": "false"}
    env["WORDS_TOKEN"] = TOKEN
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


def post(
    connection: HTTPConnection, path: str, body: object, token: str = TOKEN
) -> tuple[int, Any]:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
    connection.request("POST", path, json.dumps(body), headers)
    response = connection.getresponse()
    content = response.read()
    return response.status, json.loads(content) if response.status == 200 else content
