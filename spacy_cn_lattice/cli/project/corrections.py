"""The `bootstrap` workflow's list of names, and the user's corrections, which outlive it."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ...errors import InputError
from ...lexicon.wordlists import Entry
from ...mining.namelists import format_rows, read_names
from ...mining.units import normalize_words
from ...textio.files import replacing, write_text
from ..app import echo
from .layout import get_names_path, get_weak_path

_HEADER = ("name", "label", "confidence", "template", "sentence")
# Under normalised names. An entry with no label says that it is no name.
Corrections = Mapping[str, Entry]


def get_corrections_path(corpus: str) -> Path:
    """It is the user's work, so it is not under corpus/, where all can be made again."""
    return Path("assets", f"{corpus}.corrections.tsv")


def _get_copy_path(corpus: str) -> Path:
    """The list as it was last seen, against which the user's changes show."""
    return get_weak_path(corpus, ".names.seen.tsv")


def keep_corrections(corpus: str) -> Corrections:
    """Add what the user has changed in the list to the earlier corrections, and return them all."""
    path, names, copy = get_corrections_path(corpus), get_names_path(corpus), _get_copy_path(corpus)
    corrections = read_names(path) if path.is_file() else {}
    if names.is_file() and not copy.is_file():
        kept = names.replace(names.with_name("names.earlier.tsv"))
        echo(f"There is no record of what was changed in {names}, so it is kept as {kept}.")
    elif names.is_file() and (changes := _compare(read_names(copy), read_names(names), names)):
        corrections |= changes
        rows = [(entry.word, entry.label or "") for entry in corrections.values()]
        write_text(path, format_rows([_HEADER[:2], *rows]))
        _write_copy(corpus)
    return corrections


def _compare(before: Corrections, after: Corrections, path: Path) -> Corrections:
    changes = {key: Entry(entry.word) for key, entry in before.items() if key not in after}
    for key, entry in after.items():
        if key not in before and entry.label is None:
            raise InputError(
                f"{path}: the new name {entry.word!r} has no label. Write the name, a tab, a label."
            )
        if key not in before or before[key].label != entry.label:
            changes[key] = entry
    return changes


def correct_seeds(
    seeds: Mapping[str, Sequence[str]], corrections: Corrections
) -> dict[str, list[str]]:
    """A name that the user added or relabelled is a seed too. A correction overrules a seed."""
    classes = {
        label: [name for name in names if normalize_words([name])[0] not in corrections]
        for label, names in seeds.items()
    }
    for entry in corrections.values():
        if entry.label:
            classes.setdefault(entry.label, []).append(entry.word)
    if not any(classes.values()):
        raise InputError("The corrections delete every seed. Give others in --vars.seeds.")
    return {label: names for label, names in classes.items() if names}


def write_names(
    corpus: str,
    seeds: Mapping[str, Sequence[str]],
    found: Iterable[Sequence[str]],
    corrections: Corrections,
) -> list[Sequence[str]]:
    """Write the seeds and the rows that were found, less the deleted names, and return the rows."""
    rows: dict[str, Sequence[str]] = {}
    given = [(name, label, "1.000", "seed") for label, names in seeds.items() for name in names]
    for row in (*given, *found):
        key = normalize_words([row[0]])[0]
        if key not in corrections or corrections[key].label:
            rows.setdefault(key, row)
    # If this is interrupted, the new list must not be compared with the old copy.
    _get_copy_path(corpus).unlink(missing_ok=True)
    write_text(get_names_path(corpus), format_rows([_HEADER, *rows.values()]))
    _write_copy(corpus)
    return list(rows.values())


def _write_copy(corpus: str) -> None:
    with replacing(_get_copy_path(corpus)) as scratch:
        scratch.write_bytes(get_names_path(corpus).read_bytes())
