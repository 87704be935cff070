"""Time `cn-lattice convert` on MSRA and on ten copies of it.

    python benchmarks/convert.py assets/msra/MSRA.zip

Each run is a process of its own, start-up included. CPU time is shown beside the wall clock's,
because it changes less on a busy machine. Needs Linux or macOS.
"""

import argparse
import os
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory


def measure(source: Path, output: Path) -> tuple[float, float, float]:
    """Return the CPU seconds, wall seconds and peak megabytes of one conversion."""
    command = [sys.executable, "-m", "spacy_cn_lattice", "convert", str(source), str(output)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - start, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("archive", type=Path, help="MSRA.zip")
    parser.add_argument("--copies", type=int, default=10)
    args = parser.parse_args()
    with zipfile.ZipFile(args.archive) as archive:
        data = archive.read("msra_train_bio") + archive.read("msra_test_bio")
    print("| Input | Output | CPU s | Wall s | Peak MB |\n|---|---|--:|--:|--:|")
    with TemporaryDirectory() as folder:
        source = Path(folder, "msra.bio")
        for copies, output in [(1, "one.spacy"), (1, "shards"), (args.copies, "shards")]:
            with source.open("wb") as file:
                file.writelines([data] * copies)
            cpu, wall, peak = measure(source, Path(folder, output))
            print(
                f"| MSRA x {copies} | {output} | {cpu:.1f} | {wall:.1f} | {peak:.0f} |", flush=True
            )


if __name__ == "__main__":
    main()
