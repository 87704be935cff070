"""The `cn-lattice` command. Each module here is one thin command."""

import gc
import io
import sys

from ..errors import InputError
from ..textio.lines import printable_lines
from .app import app


def main() -> None:
    # By default, a fifth of a short run goes on searching imports and records for cycles.
    gc.set_threshold(100_000)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="cn-lattice")
    except (InputError, OSError) as error:
        sys.exit(printable_lines(f"Error: {error}"))
    finally:
        gc.freeze()  # Nor need they be searched at exit.
