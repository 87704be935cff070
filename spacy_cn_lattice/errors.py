"""The package's exception and warning, and how a message names an argument."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real

# The flag for each argument that the running command lets its user set. None in a Python call.
FLAGS: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)


class InputError(ValueError):
    """A file, setting or argument is wrong. The message gives the value, its place and a remedy.

    The command line prints it with no traceback.
    """


class NoLabelsError(InputError):
    """There is nothing to learn. A project gives this its own remedy."""


class GoldWarning(UserWarning):
    """Some gold annotation cannot be learnt as it stands."""


def check_share(name: str, value: object) -> None:
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise InputError(f"{name} must be from 0 to 1, not {value!r}.")


def describe_missing_extra(what: str, extra: str) -> str:
    return (
        f"{what} needs the `{extra}` extra. Run: pip install 'spacy-cn-lattice[{extra}]', or in "
        f"a clone: pip install '.[{extra}]'"
    )


@contextmanager
def using_flags(flags: Mapping[str, str] | None) -> Iterator[None]:
    token = FLAGS.set(flags)
    try:
        yield
    finally:
        FLAGS.reset(token)


def name_argument(name: str, value: str | None = None) -> str:
    """Spell an argument as the user would: `encoding='big5'`, or `--encoding big5` in a command."""
    if flag := (FLAGS.get() or {}).get(name):
        return flag if value is None else f"{flag} {value}"
    return f"`{name}`" if value is None else f"{name}={value!r}"


def advise(remedy: str, name: str, value: str | None = None) -> str:
    """Put the argument in the remedy's `{}`. A command with no flag for it gets no such remedy."""
    flags = FLAGS.get()
    return remedy.format(name_argument(name, value)) if flags is None or name in flags else ""
