"""Reading files and folders of any format."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path

from ..errors import InputError, check_choice
from ..textio.lines import check_encoding
from ..types import Record
from .detect import detect_format
from .gaps import GapCheck
from .inputs import Input, is_data, list_files, pair_files
from .merging import Opinion, merge_opinions
from .options import ENDS, OFFSETS, Options, parse_keys, parse_tags
from .pairs import Pairs, read_pairs
from .readers import brat, chunks, columns, docbin, inline, parallel, people_daily, rows, structured
from .readers.structured.tools import DIALECTS
from .report import Finding, Report
from .source import SourceFile, quote
from .tags import SCHEMES

FORMATS: dict[str, Callable[[SourceFile], Iterator[Record | Opinion]]] = {
    "columns": columns.read,
    **{scheme.lower(): partial(columns.read, scheme=scheme) for scheme in SCHEMES},
    **{name: partial(structured.read, format=name) for name in DIALECTS},
    "json": structured.read,
    "brat": brat.read,
    "inline": inline.read,
    "yedda": partial(inline.read, markup=inline.YEDDA),
    "people-daily": people_daily.read,
    "chunks": chunks.read,
    "rows": rows.read,
    "lac": rows.read_lac,
    "parallel": parallel.read,
    "spacy": docbin.read,
}
_ALIASES = {
    **dict.fromkeys(["conll", "csv"], "columns"),
    **dict.fromkeys(["ernie", "paddle"], "rows"),
    "docbin": "spacy",
    "iob2": "bio",
}
_WORKBOOKS = (".xls", ".ods", ".et")
_ARCHIVES = (".zip", ".gz", ".tgz", ".7z", ".rar")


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
    options = make_options(format, encoding, join, strict, keys, ends, offsets, tags)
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


def make_options(
    format: str | None = None,
    encoding: str = "utf-8",
    join: str = "",
    strict: bool = False,
    keys: Mapping[str, str] | str | None = None,
    ends: str | None = None,
    offsets: str | None = None,
    tags: Sequence[str] | str | None = None,
) -> Options:
    check_encoding(encoding)
    name = (format or "").lower().replace("_", "-")
    format = check_choice("format", _ALIASES.get(name, name), FORMATS)
    ends, offsets = check_choice("ends", ends, ENDS), check_choice("offsets", offsets, OFFSETS)
    return Options(
        format, encoding, join, strict, parse_keys(keys), ends, offsets, parse_tags(tags)
    )


def read_inputs(inputs: Sequence[Input], options: Options, report: Report) -> Iterator[Record]:
    """Read the files as one corpus, and count its records in the report."""
    sources = (
        SourceFile(path, options, report, partner, len(inputs) > 1) for path, partner in inputs
    )
    found, gaps = (item for source in sources for item in _read_file(source)), GapCheck()
    for record in merge_opinions(found):
        if record.text.strip():
            report.count(record.spans)
            gaps.add(record)
            yield record
    gaps.warn(SourceFile(inputs[0].path, options, report))


def _read_file(source: SourceFile) -> Iterator[Record | Opinion]:
    name, format = source.path.name.lower(), source.options.format
    if name.endswith(_WORKBOOKS):
        raise source.error(
            None,
            "this kind of workbook cannot be read. Save it as .xlsx, or its sheet as CSV UTF-8.",
        )
    if name.endswith(_ARCHIVES):
        raise source.error(None, "this is an archive. Unpack it first.")
    # Any file could be read as a text in which nothing is marked.
    if format == "yedda" and (found := detect_format(source)) not in (None, "yedda"):
        raise source.refuse_shape(found)
    format = format or detect_format(source)
    if format is None:
        number, line = next(source.filled_lines())
        raise source.error(
            number,
            f"cannot tell the format: no tags or spans were found in {quote(line)} and the lines "
            "after it. If it is the text of a brat or parallel pair, put the other file beside it. "
            f"Or, if it is annotated, give `format` ({', '.join(FORMATS)}) to see its fault.",
        )
    return FORMATS[format](source)
