"""The Typer application that each command module adds itself to."""

from typing import Annotated, Any

import typer

from ..errors import using_flags
from ..textio.lines import printable_lines

# What several commands take.
RawText = Annotated[str, typer.Argument(help="Text or JSON lines: a file, a folder, or -.")]
Encoding = Annotated[str, typer.Option(metavar="E", help="Such as gb18030.")]
CorpusFormat = Annotated[
    str | None, typer.Option(metavar="F", help="The format, if the content leaves a doubt.")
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

app = typer.Typer(
    name="cn-lattice",
    help="Chinese named entity recognition for spaCy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def echo(message: str, *, err: bool = False) -> None:
    """A message may quote a user's text or a file's name, which a terminal must not obey."""
    typer.echo(printable_lines(message), err=err)


@app.callback()
def _name_flags(context: typer.Context) -> None:
    """Have the library's messages name the flags of the command that is about to run."""
    group: Any = context.command
    parameters = group.commands[context.invoked_subcommand].params
    context.with_resource(using_flags({p.name: max(p.opts, key=len) for p in parameters}))
