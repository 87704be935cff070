"""The package's exception and warning."""


class InputError(ValueError):
    """A file, setting or argument is wrong. The message gives the value, its place and a remedy.

    The command line prints it with no traceback.
    """


class GoldWarning(UserWarning):
    """Some gold annotation cannot be learnt as it stands."""


def describe_missing_extra(what: str, extra: str) -> str:
    return (
        f"{what} needs the `{extra}` extra. Run: pip install 'spacy-cn-lattice[{extra}]', or in "
        f"a clone: pip install '.[{extra}]'"
    )
