"""The package's exceptions and warning.

A message names an argument as Python does, in backticks: `encoding`, or `encoding="gb18030"`. The
command line respells those as its flags. Advice that only some callers can follow is a sentence of
its own that starts with "Or", which a command leaves out if it has no such flag.
"""

from collections.abc import Collection
from numbers import Real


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


def check_choice(name: str, value: str | None, choices: Collection[str]) -> str | None:
    if value and value not in choices:
        raise InputError(f"Unknown `{name}` {value!r}. Choose from {', '.join(choices)}.")
    return value or None


def describe_missing_extra(what: str, extra: str) -> str:
    return (
        f"{what} needs the `{extra}` extra. Run: pip install 'spacy-cn-lattice[{extra}]', or in "
        f"a clone: pip install '.[{extra}]'"
    )
