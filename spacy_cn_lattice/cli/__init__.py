"""The `cn-lattice` command. Each module here is one thin command."""

import io
import sys

from ..errors import InputError
from ..textio.lines import printable_lines
from . import (  # noqa: F401
    add_words,
    annotate,
    assemble,
    compare,
    convert,
    evaluate,
    expand,
    init,
    project,
    stats,
    suggest,
    tag,
)
from .app import app


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="cn-lattice")
    except (InputError, OSError) as error:
        sys.exit(printable_lines(f"Error: {error}"))
