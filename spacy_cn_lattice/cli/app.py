"""The Typer application that each command module adds itself to."""

from typing import Annotated, Any

import typer

from ..errors import using_flags

# What several commands take.
RawText = Annotated[str, typer.Argument(help="Text or JSON lines: a file, a folder, or -.")]
Encoding = Annotated[str, typer.Option(metavar="E", help="Such as gb18030.")]
CorpusFormat = Annotated[
    str | None, typer.Option(metavar="F", help="The format, if the content leaves a doubt.")
]

app = typer.Typer(
    name="cn-lattice",
    help="Chinese named entity recognition for spaCy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _name_flags(context: typer.Context) -> None:
    """Have the library's messages name the flags of the command that is about to run."""
    group: Any = context.command
    parameters = group.commands[context.invoked_subcommand].params
    context.with_resource(using_flags({p.name: max(p.opts, key=len) for p in parameters}))
