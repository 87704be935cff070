"""Run a round trip through a real Label Studio: suggest, import, correct, export and convert.

    python -m venv /tmp/studio && /tmp/studio/bin/pip install label-studio
    python tests/data/label_studio/record.py /tmp/studio/bin/label-studio tests/data/label_studio

Run it in a clone. The server listens on loopback, and reports to nobody. The corrections are the
sample's labels, sent through the API. One task is skipped, and one is never opened.
"""

import os
import re
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
import srsly
import typer

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.types import Mention, Record

PRIVATE = {
    **dict.fromkeys(["COLLECT_ANALYTICS", "LATEST_VERSION_CHECK"], "false"),
    **dict.fromkeys(["SENTRY_DSN", "FRONTEND_SENTRY_DSN"], ""),
}
AWKWARD = [
    Record("🍐🍐河北的鸭梨\r\n<b>到了</b>", [Mention(2, 4, "LOC"), Mention(5, 7, "PRODUCT")], []),
    Record("今天没有下雨。", [], []),
]


@contextmanager
def serve(program: Path, folder: Path) -> Iterator[tuple[requests.Session, str]]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    session, token, url = requests.Session(), secrets.token_hex(20), f"http://127.0.0.1:{port}/api"
    session.headers["Authorization"], session.trust_env = f"Token {token}", False
    command = [program, "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", port]
    command += ["--data-dir", folder, "--username", "test@example.com", "--password", token]
    command += ["--user-token", token, "--enable-legacy-api-token"]
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), **PRIVATE}
    with subprocess.Popen(list(map(str, command)), env=env, stdout=sys.stderr) as server:
        try:
            while server.poll() is None:
                with suppress(requests.ConnectionError):
                    session.get(f"{url}/projects").raise_for_status()
                    break
                time.sleep(1)
            yield session, url
        finally:
            server.terminate()


def run(*args: object) -> str:
    command = [sys.executable, "-m", "spacy_cn_lattice", *map(str, args)]
    print(output := subprocess.check_output(command, encoding="utf-8"))
    return output


def correct(regions: list[dict], gold: Record) -> list[dict]:
    """Keep the right predictions as they are, and add what they lack."""
    kept = {(r["value"]["start"], r["value"]["end"], *r["value"]["labels"]): r for r in regions}
    result = []
    for start, end, label in gold.mentions:
        value = {"start": start, "end": end, "text": gold.text[start:end], "labels": [label]}
        new = {"id": f"new{start}", "from_name": "label", "to_name": "text", "type": "labels"}
        result.append(kept.get((start, end, label), new | {"value": value}))
    return result


def main(program: Path, output: Path) -> None:
    gold = {r.text: r for r in [*AWKWARD, *list(read_corpus("assets/sample/dev.bmes"))[:6]]}
    with TemporaryDirectory() as name, serve(program, Path(name)) as (session, url):
        texts, batch, converted = (Path(name, n) for n in ("a.jsonl", "batch.json", "a.spacy"))
        srsly.write_jsonl(texts, ({"id": f"doc-{i}", "text": t} for i, t in enumerate(gold)))
        said = run("suggest", "general", texts, "-o", batch, "--exclude", "assets/sample/test.bmes")

        def call(method: str, path: str, **options: object) -> requests.Response:
            response = session.request(method, f"{url}/{path}", **options)
            assert response.ok, response.text
            return response

        interface = re.search("<View>.*</View>", said, re.DOTALL)[0]
        made = call("POST", "projects", json={"title": "Sample", "label_config": interface})
        project = made.json()["id"]
        upload = {"file": (batch.name, batch.read_bytes())}
        print(call("POST", f"projects/{project}/import", files=upload).json())
        print("Shown:", call("GET", f"projects/{project}").json()["model_version"])
        tasks = call("GET", "tasks", params={"project": project, "fields": "all"}).json()["tasks"]
        tasks.sort(key=lambda task: task["data"]["id"])
        for task in tasks[:-2]:
            (prediction,) = task["predictions"]
            result = correct(prediction["result"], gold[task["data"]["text"]])
            annotation = {"result": result, "parent_prediction": prediction["id"]}
            call("POST", f"tasks/{task['id']}/annotations", json=annotation)
        skip = {"result": [], "was_cancelled": True}
        call("POST", f"tasks/{tasks[-2]['id']}/annotations", json=skip)

        output.mkdir(parents=True, exist_ok=True)
        for kind in ("JSON", "JSON_MIN"):
            query = {"exportType": kind, "download_all_tasks": "true"}
            path = output / f"{kind.lower().replace('json', 'export')}.json"
            path.write_bytes(call("GET", f"projects/{project}/export", params=query).content)
            run("convert", path, converted)
            assert sorted(read_corpus(converted)) == sorted(list(gold.values())[:-2])
    print("Both exports hold just the corrected labels.")


if __name__ == "__main__":
    typer.run(main)
