"""The steps of the `bootstrap` workflow that come before training."""

from .annotate import describe_weak_labels, label_texts
from .app import echo
from .convert import Join
from .expand import list_rows, parse_seeds, write_rows
from .project import Name, convert, project


@project.command("expand")
def expand_step(
    corpus: Name,
    seeds: Name,
    raw: str = "",
    join: Join = Join.NONE,
    encoding: str = "utf-8",
    format: str = "",
    keys: str = "",
    ends: str = "",
    offsets: str = "",
    tags: str = "",
) -> None:
    """List the seeds, and the names like them in the raw text."""
    from ..mining.expansion import expand
    from ..workflow.bootstrap import get_names_path, read_raw

    if not raw:
        convert(corpus, join, encoding, format, keys, ends, offsets, tags)
    classes = parse_seeds([seeds])
    rows = [[name, label, "1.000", "seed"] for label, names in classes.items() for name in names]
    rows += list_rows(expand(read_raw(corpus, raw), classes, top=200))
    target = get_names_path(corpus)
    write_rows(rows, target)
    echo(f"Wrote {target}: {len(rows):,} names")


@project.command("annotate")
def annotate_step(corpus: Name, raw: str = "") -> None:
    """Label the raw text from those names."""
    from ..workflow.bootstrap import get_names_path, read_raw, write_weak_corpus

    names = get_names_path(corpus)
    records = label_texts(read_raw(corpus, raw), [names])
    write_weak_corpus(corpus, raw, records)
    echo(f"Wrote {names.parent}: {describe_weak_labels(records)}")
    if raw:
        echo("The dev and test sets have weak labels too, so no score on them is accuracy.")
