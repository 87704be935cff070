"""The Typer application that each command module adds itself to."""

import re
import sys
import warnings
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from tqdm import tqdm
from typer.core import TyperGroup

from ..corpus import FORMATS
from ..errors import InputError
from ..lexicon.wordlists import Entry, read_entries
from ..textio.lines import printable_lines
from ..types import READY

# What several commands take.
MODEL_HELP = f"{', '.join(READY)}, or a pipeline's name or folder."
RawText = Annotated[str, typer.Argument(help="Text or JSON lines: a file, a folder, or -.")]
Encoding = Annotated[str, typer.Option(metavar="E", help="Such as gb18030.")]
CorpusFormat = Annotated[
    str | None, typer.Option(help=f"Only if the content leaves a doubt: {', '.join(FORMATS)}.")
]

Keys = Annotated[
    str | None,
    typer.Option(
        metavar="ROLE=KEY,...", help="In JSON or a table, such as text=content,label=type."
    ),
]
Ends = Annotated[str | None, typer.Option(metavar="E", help="exclusive or inclusive.")]
Offsets = Annotated[
    str | None, typer.Option(metavar="U", help="chars, utf16, bytes, from-1 or tokens.")
]
Tags = Annotated[
    str | None, typer.Option(metavar="A,B,...", help="The names of the tags 0, 1 and so on.")
]

# Quoted text is matched too, so that what looks like an argument inside it is passed over.
_QUOTED = r"""(?<![\w'"])(?:'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*")"""
_ARGUMENT = re.compile(rf"{_QUOTED}|`(\w+)(?:=([^`\n]+))?`")
_ADVICE = re.compile(rf"{_QUOTED}|(?<=\.) Or,? (?:`[^`\n]*`|[^.\n]|\.(?=\S))*\.?")
_COMMANDS = "add-words annotate assemble compare convert evaluate expand init stats suggest tag"
_COMMANDS += " project"
_flags: dict[str, str] = {}  # the running command's, by the name of the argument


class _Commands(TyperGroup):
    """Imports only the command that runs, and has the library's messages speak of its flags."""

    def list_commands(self, context: Any) -> list[str]:
        return _COMMANDS.split()

    def get_command(self, context: Any, name: str) -> Any:
        # For a name that is misspelt, Typer suggests the nearest that it has.
        for wanted in [name] if name in _COMMANDS.split() else _COMMANDS.split():
            if wanted not in self.commands:
                import_module(f".{wanted.replace('-', '_')}", __package__)
                self.commands = typer.main.get_group(app).commands
        return self.commands.get(name)

    def resolve_command(self, context: Any, args: list[str]) -> Any:
        found: Any = super().resolve_command(context, args)
        name, command, rest = found
        if name == "project" and rest:
            command = command.commands.get(rest[0], command)
        _flags.clear()
        for option in (p for p in command.params if p.opts[0].startswith("-")):
            flag = f"--vars.{option.name}" if name == "project" else max(option.opts, key=len)
            _flags[option.name] = flag
        return found

    def invoke(self, context: Any) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(context)
            except (InputError, ChildProcessError) as error:
                error.args = (respell(str(error)),)
                raise


app = typer.Typer(
    cls=_Commands,
    callback=lambda: None,  # It is a group even before it has several commands.
    name="cn-lattice",
    help="Chinese named entity recognition for spaCy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def echo(message: str, *, err: bool = False) -> None:
    """A message may quote a user's text or a file's name, which a terminal must not obey."""
    with tqdm.external_write_mode(sys.stderr):
        typer.echo(printable_lines(respell(message)), err=err)


def read_words(path: Path, encoding: str) -> list[Entry]:
    """Read the word list that a `--words` option names."""
    try:
        entries = read_entries(path, encoding=encoding)
    except InputError as error:
        raise InputError(respell(str(error), {"encoding": "--words-encoding"})) from None
    if not entries:
        echo(f"{path} holds no words.", err=True)
    return entries


def respell(message: str, flags: Mapping[str, str] = _flags) -> str:
    """Write the arguments that a message names as flags, and drop advice on any that has none."""

    def keep(advice: re.Match) -> str:
        names = {name for name, _ in _ARGUMENT.findall(advice[0]) if name}
        return advice[0] if names <= flags.keys() else ""

    def spell(argument: re.Match) -> str:
        name, value = argument.groups()
        if name not in flags:
            return argument[0]
        if value in (None, "True"):
            return flags[name]
        bare = re.sub(r"""^(["'])(\S+)\1$""", r"\2", value)
        return f"{flags[name]} {bare}"

    return _ARGUMENT.sub(spell, _ADVICE.sub(keep, message))
