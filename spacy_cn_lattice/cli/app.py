"""The Typer application that each command module adds itself to."""

import typer

app = typer.Typer(
    name="cn-lattice",
    help="Chinese named entity recognition for spaCy.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _group() -> None:
    """Keep the commands as subcommands, however few are registered."""
