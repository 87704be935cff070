"""Measure the peak memory of `cn-lattice suggest general` on up to a million short lines.

    python benchmarks/suggest_memory.py RAW

RAW is a folder of .txt.xz files. Their clauses of 4 to 10 characters become JSON lines with ids.
Needs Linux or macOS.
"""

import argparse
import json
import lzma
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory


def read_clauses(folder: Path) -> Iterator[str]:
    for path in sorted(folder.glob("*.txt.xz")):
        with lzma.open(path, "rt", encoding="utf-8") as lines:
            for line in lines:
                yield from re.findall(r"\b\w{4,10}\b", line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("raw", type=Path)
    raw = parser.parse_args().raw
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "texts.jsonl"), Path(folder, "batch.jsonl")
        for n_lines in (50_000, 1_000_000):
            with source.open("w", encoding="utf-8") as file:
                for i, text in enumerate(islice(read_clauses(raw), n_lines)):
                    print(json.dumps({"id": i, "text": text}, ensure_ascii=False), file=file)
            arguments = ["suggest", "general", source, "-o", output]
            with subprocess.Popen([sys.executable, "-m", "spacy_cn_lattice", *arguments]) as run:
                _, status, usage = os.wait4(run.pid, 0)
            if status:
                sys.exit("The command failed.")
            peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
            print(*output.read_text("utf-8").splitlines()[:5], sep="\n")
            print(f"{n_lines:,} lines: {peak:.0f} MB at the peak\n", flush=True)


if __name__ == "__main__":
    main()
