"""Time `cn-lattice tag` in one process, in several, and on a local Ray.

    python benchmarks/tag.py training/resume/default/model-best corpus/resume/train.spacy

The text is repeated to make a large file. Each figure covers the whole command, start-up
included; the estimate for a billion characters counts the start-up once.
Memory is the peak of the proportional set size, summed over the command's processes, so a
shared page counts once; it is measured on Linux only.
"""

import argparse
import filecmp
import importlib.util
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy.tokens import DocBin
from spacy.vocab import Vocab

MAX_SECONDS = 12 * 3600


def read_lines(path: Path) -> list[str]:
    if path.suffix == ".spacy":
        text = "\n".join(doc.text for doc in DocBin().from_disk(path).get_docs(Vocab()))
    else:
        text = path.read_text("utf-8-sig")
    return [line for line in text.split("\n") if line.strip()]


def write_input(lines: list[str], path: Path, n_chars: int) -> int:
    """Repeat the lines until they hold `n_chars` characters, and return how many they do."""
    written = 0
    with path.open("w", encoding="utf-8") as file:
        while written < n_chars:
            for line in lines:
                print(line, file=file)
                written += len(line)
                if written >= n_chars:
                    break
    return written


def measure_memory(pid: int) -> int:
    """Return the bytes held by a process and its descendants."""
    total = 0
    with suppress(OSError):  # It has just ended, or this is not Linux.
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                total += int(line.split()[1]) * 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(measure_memory(int(child)) for child in children.read_text().split())
    return total


def run(*args: str | Path) -> tuple[float, int]:
    """Return the command's seconds and peak memory."""
    command = [sys.executable, "-m", "spacy_cn_lattice", "tag", "--quiet", "--format", "text"]
    peak = 0
    started = time.perf_counter()
    with subprocess.Popen([*command, *args]) as process:
        while process.poll() is None:
            if time.perf_counter() - started > MAX_SECONDS:
                process.terminate()
                sys.exit(f"The command took over {MAX_SECONDS:,} seconds. Lower --chars.")
            peak = max(peak, measure_memory(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout=1)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - started, peak


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="a pipeline's name or folder")
    parser.add_argument("text", type=Path, help="a UTF-8 text file or a .spacy corpus")
    parser.add_argument("--chars", type=int, default=20_000_000, help="default: %(default)s")
    parser.add_argument("--n-process", default="2", help="default: %(default)s")
    parser.add_argument("--no-ray", action="store_true")
    args = parser.parse_args()

    workers = ["--n-process", args.n_process]
    modes = [[], workers]
    if not args.no_ray and importlib.util.find_spec("ray"):
        modes.append(["--ray", "local", *workers])
    lines = read_lines(args.text)
    if not lines:
        sys.exit(f"{args.text} holds no text.")

    with TemporaryDirectory() as folder:
        tiny, large = Path(folder, "tiny.txt"), Path(folder, "large.txt")
        write_input(lines, tiny, 1)
        n_chars = write_input(lines, large, args.chars)
        outputs = [Path(folder, f"{i}.jsonl") for i in range(len(modes))]
        run(args.model, tiny, "-o", outputs[0])  # Fills the compile cache.

        print(f"{n_chars:,} characters. Start-up is the time for a file of one line.\n")
        print("| Run | Seconds | Characters/s | Ratio | Start-up | Peak memory | A billion |")
        print("|---|---:|---:|---:|---:|---:|---:|")
        baseline = None
        for options, output in zip(modes, outputs, strict=True):
            start_up, _ = run(args.model, tiny, "-o", output, *options)
            seconds, peak = run(args.model, large, "-o", output, *options)
            baseline = baseline or seconds
            name = f"`{' '.join(options)}`" if options else "One process"
            memory = f"{peak / 1e6:,.0f} MB" if peak else "n/a"
            billion = start_up + max(seconds - start_up, 0) * 1e9 / n_chars
            print(
                f"| {name} | {seconds:.1f} | {n_chars / seconds:,.0f} | {baseline / seconds:.2f} "
                f"| {start_up:.1f} s | {memory} | {billion / 60:,.0f} min |",
                flush=True,
            )
            if not filecmp.cmp(outputs[0], output, shallow=False):
                sys.exit(f"The output of {name} differs from that of one process.")


if __name__ == "__main__":
    main()
