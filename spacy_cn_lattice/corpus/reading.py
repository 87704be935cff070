"""Reading files and folders, and telling each file's format from its content."""

import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path

from ..errors import GoldWarning, InputError, check_choice
from ..textio.lines import check_encoding
from ..types import Record
from . import advice
from .inputs import Input, is_data, list_files, pair_files
from .pairs import Pairs, read_pairs
from .readers import brat, columns, inline, rows, slashes, structured
from .readers.structured import items
from .readers.structured.tools import DIALECTS
from .records import Opinion, merge_opinions
from .report import Finding, Report
from .source import ENDS, OFFSETS, Options, SourceFile, parse_keys, parse_tags, quote
from .tags import SCHEMES, parse_tag


def _read_docbin(source: SourceFile) -> Iterator[Record]:
    from . import docbin  # Importing spaCy takes longer than reading most corpora.

    return docbin.read(source)


FORMATS: dict[str, Callable[[SourceFile], Iterator[Record | Opinion]]] = {
    "columns": columns.read,
    **{scheme.lower(): partial(columns.read, scheme=scheme) for scheme in SCHEMES},
    **{name: partial(structured.read, format=name) for name in DIALECTS},
    "json": structured.read,
    "brat": brat.read,
    "inline": inline.read,
    "yedda": partial(inline.read, markup=inline.YEDDA),
    "people-daily": slashes.read_people_daily,
    "chunks": slashes.read_chunks,
    "rows": rows.read,
    "lac": rows.read_lac,
    "parallel": rows.read_parallel,
    "spacy": _read_docbin,
}
_ALIASES = {
    **dict.fromkeys(["conll", "csv"], "columns"),
    **dict.fromkeys(["ernie", "paddle"], "rows"),
    "docbin": "spacy",
    "iob2": "bio",
}
_XML_ROOT = re.compile(r"\s*<([^\W\d][^\s<>]*)(?:\s[^<>]*)?>\s*")
_FENCE = re.compile(r"```\w*\s*")
# A run of texts with no entities is suspect if it is this long, this share of all, and this rare.
_GAP_LENGTH, _GAP_SHARE, _GAP_CHANCE = 20, 0.2, 1e-6


@dataclass
class Corpus:
    """Records, read afresh and lazily on each iteration. `report` describes the last one.

    A corpus that was given in memory has no inputs, and holds its `records`.
    """

    inputs: list[Input]
    options: Options = field(default_factory=Options)
    skipped: list[Path] = field(default_factory=list)
    report: Report = field(default_factory=Report)
    records: list[Record] = field(default_factory=list, repr=False)

    @property
    def files(self) -> list[Path]:
        return [path for pair in self.inputs for path in pair if path]

    def __iter__(self) -> Iterator[Record]:
        if not self.inputs:
            yield from self.records
            return
        self.report = Report()
        for path in self.skipped:
            self.report.add(Finding.SKIPPED_FILE, str(path))
        yield from read_inputs(self.inputs, self.options, self.report)
        if not self.report.texts:
            raise InputError(
                f"{self.inputs[0].path}: there are no annotated texts, so the corpus is empty. "
                f"Check the file.\n{self.report.describe_findings()}"
            )


AnyCorpus = str | PathLike | Corpus | Pairs


def read_corpus(
    path: AnyCorpus,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    join: str = "",
    strict: bool = False,
    exclude: Path | None = None,
    keys: Mapping[str, str] | str | None = None,
    ends: str | None = None,
    offsets: str | None = None,
    tags: Sequence[str] | str | None = None,
) -> Corpus:
    """Read a file, or a folder as a whole. Each file's content tells its format.

    In place of a path it takes a Corpus, or items in memory, which it reads at once: each a Record,
    `(text, spans)` or `(text, {label: names})`.

    `join` goes between the units of formats that have no running text. `strict` makes each problem
    an InputError. `exclude` is a file or folder to leave out, such as the output. The last four
    settle what JSON or a table leaves in doubt: the key of each role, whether ends are inclusive,
    what offsets count, and the names of numbered tags.
    """
    if isinstance(path, Corpus):
        return path
    if not isinstance(path, str | PathLike):
        report = Report()
        return Corpus([], report=report, records=list(read_pairs(path, report, strict=strict)))
    check_encoding(encoding)
    name = (format or "").lower().replace("_", "-")
    format = check_choice("format", _ALIASES.get(name, name), FORMATS)
    ends, offsets = check_choice("ends", ends, ENDS), check_choice("offsets", offsets, OFFSETS)
    keys, numbered = parse_keys(keys), parse_tags(tags)
    options = Options(format, encoding, join, strict, keys, ends, offsets, numbered)
    path = Path(path)
    files, skipped = list_files(path), []
    if path.is_dir():
        target = exclude and exclude.resolve()
        is_read = {
            f: is_data(f) and not (target and f.resolve().is_relative_to(target)) for f in files
        }
        skipped = [file for file in files if not is_read[file]]
        files = [file for file in files if is_read[file]]
    if not files:
        raise InputError(f"{path}: the folder is empty of annotation files. Check the path.")
    return Corpus(pair_files(files, encoding), options, skipped)


def read_records(source: AnyCorpus) -> list[Record]:
    """Read all of a corpus, and warn of its files' problems, as `read_pairs` does of items'."""
    records = list(corpus := read_corpus(source))
    if corpus.inputs and corpus.report.problems:
        warnings.warn(corpus.report.describe_findings(), GoldWarning, stacklevel=3)
    return records


def read_inputs(inputs: Sequence[Input], options: Options, report: Report) -> Iterator[Record]:
    """Read the files as one corpus, and count its records in the report."""
    sources = (
        SourceFile(path, options, report, partner, len(inputs) > 1) for path, partner in inputs
    )
    found = merge_opinions(item for source in sources for item in _read_file(source))
    records = (record for record in found if record.text.strip())
    for record in _check_gaps(SourceFile(inputs[0].path, options, report), records):
        report.count(record.spans)
        yield record


def _check_gaps(source: SourceFile, records: Iterable[Record]) -> Iterator[Record]:
    """Notice texts that are exported as having no entities, when nobody has looked at them."""
    n_texts = n_bare = run = length = 0
    first = longest = ""  # where this run of bare texts starts, and where the longest does
    for n_texts, record in enumerate(records, 1):
        run = 0 if record.mentions or record.unknown else run + 1
        n_bare += run > 0
        if run == 1:
            first = f"text {n_texts:,}, {quote(record.text)}"
        if run > length:
            length, longest = run, first
        yield record
    chance = ((n_bare - length + 1) / (n_texts - length + 2)) ** length
    if length and length == n_texts:
        message = f"none of the corpus's {length:,} texts has an entity"
    elif length >= max(_GAP_LENGTH, _GAP_SHARE * n_texts) and chance < _GAP_CHANCE:
        message = f"{length:,} texts in a row have no entity, from {longest}"
    else:
        return
    source.note(Finding.BARE, None, f"{message}. Remove any that nobody has labelled")


def _read_file(source: SourceFile) -> Iterator[Record | Opinion]:
    format = source.options.format
    # Any file could be read as a text in which nothing is marked.
    if format == "yedda" and (found := _detect_format(source)) not in (None, "yedda"):
        raise source.refuse_shape(found)
    format = format or _detect_format(source)
    if format is None:
        number, line = next(source.filled_lines())
        raise source.error(
            number,
            f"cannot tell the format: no tags or spans were found in {quote(line)} and the lines "
            "after it. If it is the text of a brat or parallel pair, put the other file beside it. "
            f"Or, if it is annotated, give `format` ({', '.join(FORMATS)}) to see its fault."
            f"\n{advice.ANY_SHAPE}",
        )
    return FORMATS[format](source)


def _detect_format(source: SourceFile) -> str | None:
    """Return the name of the file's reader, or None if it does not look annotated."""
    with source.path.open("rb") as file:
        start = file.read(2)
    if start == b"x\x9c" or (start and source.path.name.lower().endswith(".spacy")):
        return "spacy"
    head = source.head
    is_ann = source.path.name.lower().endswith(".ann")
    if any(map(brat.SPAN_LINE.match, head[:200])) or (is_ann and source.partner and not head):
        return "brat"
    if not head:
        raise source.error(None, "the file is empty. Check the path, or export it again.")
    if "\0" in head[0]:
        remedy = 'Save it as UTF-8 text. Or try `encoding="utf-16-le"`.'
        raise source.error(None, f"the file holds NUL bytes. {remedy}")
    if items.is_json(head):
        return "json"
    if _FENCE.fullmatch(head[0]) or (head[0].startswith(("//", "#")) and items.is_json(head[1:])):
        raise source.error(None, f"{quote(head[0])} is no part of the data. Remove such lines.")
    if _is_xml(source):
        raise source.error(None, advice.XML)
    markup = inline.find_markup(head)
    if markup is inline.YEDDA:
        return "yedda"
    if source.partner and not is_ann:
        return "parallel"
    if found := rows.find_columns(head):
        return "lac" if rows.is_lac(head, found) else "rows"
    if items.is_piped(head) or items.is_table(head):
        return "table"
    if format := slashes.detect_slashes(head):
        return format
    if rows.holds_only_tags(head) and any(len(line.split()) > 2 for line in head):
        return "parallel"
    if columns.find_layout(head) and not (markup and _is_running_text(head)):
        return "columns"
    if markup:
        return "inline"
    if is_ann:
        return "brat" if re.match(r"[TREAMN#*]\d*\t", head[0]) else "yedda"
    return None


def _is_xml(source: SourceFile) -> bool:
    """A title may stand in angle brackets too, but is never closed."""
    head = source.head
    if (root := _XML_ROOT.fullmatch(head[0])) and not columns.find_layout(head):
        return any(f"</{root[1]}>" in line for _, line in source.filled_lines())
    return head[0].lstrip().lower().startswith(("<?xml", "<!doctype"))


def _is_running_text(head: list[str]) -> bool:
    """Running text may have a 0 or an O between spaces, but a column file has a tag at its end."""
    ends = [re.split(r"[\s,;|]", line.strip())[-1] for line in head]
    return 2 * sum(not parse_tag(end) for end in ends) > len(head)
