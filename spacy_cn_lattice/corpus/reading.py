"""Reading files and folders of any format."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..errors import InputError, advise, name_argument
from ..textio.lines import check_encoding
from ..types import Record
from .detect import detect_format
from .inputs import Input, is_data, list_files, pair_files
from .readers import (
    brat,
    chunks,
    cluener,
    columns,
    docbin,
    doccano,
    label_studio,
    parallel,
    people_daily,
    prodigy,
    rows,
    yedda,
)
from .report import Finding, Report
from .source import SourceFile, quote
from .tags import SCHEMES

FORMATS: dict[str, Callable[[SourceFile], Iterator[Record]]] = {
    "columns": columns.read,
    **{scheme.lower(): partial(columns.read, scheme=scheme) for scheme in SCHEMES},
    "cluener": cluener.read,
    "doccano": doccano.read,
    "label-studio": label_studio.read,
    "prodigy": prodigy.read,
    "tagged": partial(doccano.read, format="tagged"),
    "brat": brat.read,
    "yedda": yedda.read,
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
_WORKBOOKS = (".xlsx", ".xls", ".ods", ".et")
_ARCHIVES = (".zip", ".gz", ".tgz", ".7z", ".rar")


@dataclass
class Corpus:
    """Records, read afresh and lazily on each iteration. `report` describes the last one."""

    inputs: list[Input]
    format: str | None = None
    encoding: str = "utf-8"
    join: str = ""
    strict: bool = False
    skipped: list[Path] = field(default_factory=list)
    report: Report = field(default_factory=Report)

    def __iter__(self) -> Iterator[Record]:
        self.report = Report()
        for path in self.skipped:
            self.report.add(Finding.SKIPPED_FILE, str(path))
        for path, partner in self.inputs:
            source = SourceFile(path, self.encoding, self.join, self.strict, partner, self.report)
            yield from read_source(source, self.format)
        if not self.report.texts:
            raise InputError(
                f"{self.inputs[0].path}: there are no annotated texts, so the corpus is empty. "
                f"Check the file.\n{self.report.describe_findings()}"
            )


def read_corpus(
    path: str | Path,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    join: str = "",
    strict: bool = False,
    exclude: Path | None = None,
) -> Corpus:
    """Read a file, or a folder as a whole. Each file's content tells its format.

    `join` goes between the units of formats that have no running text. `strict` makes each problem
    an InputError. `exclude` is a file or folder to leave out, such as the output.
    """
    check_encoding(encoding)
    path = Path(path)
    files, skipped = list(list_files(path)), []
    if path.is_dir():
        target = exclude and exclude.resolve()
        is_read = {
            f: is_data(f) and not (target and f.resolve().is_relative_to(target)) for f in files
        }
        skipped = [file for file in files if not is_read[file]]
        files = [file for file in files if is_read[file]]
    if not files:
        raise InputError(f"{path}: the folder is empty of annotation files. Check the path.")
    return Corpus(pair_files(files, encoding), _check(format), encoding, join, strict, skipped)


def read_source(source: SourceFile, format: str | None = None) -> Iterator[Record]:
    """Read one file, and count its records in its report."""
    name = source.path.name.lower()
    if name.endswith(_WORKBOOKS):
        raise source.error(None, "this is a workbook. Save its sheet as CSV UTF-8.")
    if name.endswith(_ARCHIVES):
        raise source.error(None, "this is an archive. Unpack it first.")
    format = format or detect_format(source)
    if format is None:
        number, line = next(source.filled_lines())
        remedy = f" If the file is annotated, give {{}} ({', '.join(FORMATS)}) to see its fault."
        raise source.error(
            number,
            f"cannot tell the format: no tags or spans were found in {quote(line)} and the lines "
            f"after it.{advise(remedy, 'format')} If it is the text of a brat or parallel pair, "
            "put the other file beside it.",
        )
    for record in FORMATS[format](source):
        if record.text.strip():
            source.report.count(record.mentions)
            yield record


def _check(format: str | None) -> str | None:
    if format is None:
        return None
    name = format.lower().replace("_", "-")
    name = _ALIASES.get(name, name)
    if name not in FORMATS:
        raise InputError(
            f"Unknown {name_argument('format')} {format!r}. Choose from {', '.join(FORMATS)}."
        )
    return name
