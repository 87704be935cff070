"""`cn-lattice tag`"""

import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from ..bulk.types import FILE, RECORD, OutputView, TagSettings, Tally
from ..errors import InputError
from ..textio.files import STREAM
from ..textio.lines import check_encoding
from ..textio.sheets import is_table
from ..textio.texts import Format, Reader
from .app import MODEL_HELP, app, echo, read_words


class OutputFormat(StrEnum):
    AUTO = "auto"
    JSONL = "jsonl"
    TEXT = "text"
    ENTITIES = "entities"
    MASKED = "masked"


_VIEWS = {"text": OutputView.MARKED, "entities": OutputView.ENTITIES, "masked": OutputView.MASKED}


@app.command()
def tag(
    model: Annotated[str, Argument(metavar="MODEL", help=MODEL_HELP)],
    source: Annotated[
        Path, Argument(metavar="INPUT", help="A file, a folder, or - for standard input.")
    ] = STREAM,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="PATH", help="A file, a .csv or .xlsx, or a folder."),
    ] = None,
    words: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Add lines of `word` or `word<TAB>label`. Repeatable."),
    ] = None,
    n_process: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Workers. The default is 1, or on Ray one per CPU."),
    ] = None,
    ray_address: Annotated[
        str | None,
        Option("--ray", metavar="ADDRESS", help="Run on Ray Data: local, auto, or HOST:PORT."),
    ] = None,
    format: Annotated[Format, Option(help="Read lines of text, JSON, or a table.")] = Format.AUTO,
    text_field: Annotated[str, Option(metavar="NAME", help="The field or column to tag.")] = "text",
    encoding: Annotated[str, Option(metavar="E", help="The input's encoding.")] = "utf-8",
    words_encoding: Annotated[str, Option(metavar="E", help="The word lists' encoding.")] = "utf-8",
    strict: Annotated[bool, Option("--strict", help="Stop at the first bad record.")] = False,
    force: Annotated[bool, Option("--force", help="Tag a folder's finished files again.")] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Report only problems.")] = False,
    to: Annotated[
        OutputFormat,
        Option(help="JSON lines, marked text, each entity once, or the text masked."),
    ] = OutputFormat.AUTO,
    whole: Annotated[bool, Option("--whole", help="Take a text file as one text.")] = False,
    keep: Annotated[
        list[str] | None,
        Option(metavar="FIELD", help="With --to masked, a field to write as it is. Repeatable."),
    ] = None,
) -> None:
    """Tag a file or folder: texts in, and their entities out."""
    from ..bulk.ledger import Ledger
    from ..bulk.plan import plan_jobs
    from ..bulk.run import choose_backend, run_jobs
    from ..pipeline.runner import list_model_files

    def tell(message: str) -> None:
        if not quiet:
            echo(message, err=True)

    check_encoding(encoding)
    if text_field == "ents":
        raise InputError("The entities are written to 'ents'. Give --text-field another field.")
    added = tuple((path, e) for path in words or [] for e in read_words(path, words_encoding))
    is_masked, kept = to == OutputFormat.MASKED, tuple(keep or ())
    if kept and not is_masked:
        raise InputError("--keep goes with --to masked. The other outputs keep every field.")
    inputs = [*(words or []), *list_model_files(model)]
    jobs = plan_jobs(source, output or "-", keep=inputs, is_masked=is_masked)
    target = jobs[0].target
    is_shown = sys.stdout.isatty() and target == STREAM
    view = (
        OutputView.MARKED
        if is_shown and to == OutputFormat.AUTO
        else _VIEWS.get(to, OutputView.MENTIONS)
    )
    if view == OutputView.MARKED and any(job.target.suffix == ".jsonl" for job in jobs):
        raise InputError("An output that is named .jsonl holds JSON lines. Leave out --to text.")
    if is_table(target) and to in (OutputFormat.JSONL, OutputFormat.TEXT):
        raise InputError(f"{target} is named as a table. Leave out --to {to}.")
    colour = is_shown and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    # The old Windows console would show the codes.
    colour = colour and (sys.platform != "win32" or "WT_SESSION" in os.environ)
    settings = TagSettings(
        model, added, text_field, view, kept, is_table(target), source.is_dir(), is_shown, colour
    )
    whole |= view in (OutputView.ENTITIES, OutputView.MASKED)
    reader = Reader(encoding, format, text_field, strict, whole, is_private=is_masked)
    ledger = None
    if output and source.is_dir() and target != STREAM and not settings.is_table:
        ledger, n_planned = Ledger(Path(output), settings, reader, jobs), len(jobs)
        # An output that something else has replaced must never pass for masked.
        jobs = [job for job in jobs if force or is_masked or not ledger.is_finished(job)]
        ledger.forget(jobs)
        if n_skipped := n_planned - len(jobs):
            tell(f"Skipped {_count(n_skipped, 'finished file')}. Use --force to tag them again.")
        if not jobs:
            return
    if source == STREAM and sys.stdin.isatty():
        hint = "Type a text, and end it with Ctrl-D." if whole else "Type a line to tag it."
        tell(f"Reading standard input. {hint}")

    backend = choose_backend(n_process, ray_address)
    started, totals = time.perf_counter(), Tally()
    outcomes = run_jobs(jobs, reader, settings, backend, progress=not (quiet or is_shown))
    with _exiting_cleanly(), closing(outcomes):
        for outcome, job in zip(outcomes, jobs, strict=False):
            if isinstance(outcome, InputError):
                echo(f"Error: {outcome}", err=True)
            elif ledger:
                ledger.note(job)
            totals += Tally(failed=1) if isinstance(outcome, InputError) else outcome
    if totals["files"]:
        lines, chars = (
            _count(totals["lines"], "text" if whole else "line"),
            _count(totals["chars"], "character"),
        )
        files, seconds = _count(totals["files"], "input"), time.perf_counter() - started
        ents = f"Entities: {totals['ents']:,}."
        tell(f"Tagged {lines} ({chars}) from {files} in {seconds:.1f} s. {ents}")
    for name in kept:
        if totals["lines"] and not totals[f"kept {name}"] and name not in (FILE, RECORD):
            echo(f"Warning: no record has the field {name!r} that --keep names.", err=True)
    if totals["bad"]:
        bad = _count(totals["bad"], "bad record")
        place = "" if view == OutputView.MARKED else ': see "error" in the output'
        echo(f"{bad} left untagged{place}.", err=True)
    if totals["failed"] and len(jobs) > 1:
        echo(f"{len(jobs) - totals['files']:,} of {len(jobs):,} inputs not tagged.", err=True)
    if totals["bad"] or totals["failed"]:
        raise typer.Exit(1)


@contextmanager
def _exiting_cleanly() -> Iterator[None]:
    """Stop the workers and remove the partial file on a signal, and go quietly after `| head`."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    handlers = {
        number: signal.signal(number, lambda number, _: sys.exit(128 + number))
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN  # As under nohup.
    }
    try:
        yield
    except BrokenPipeError:
        # Python would try to flush standard output once more at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit(141) from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def _count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
