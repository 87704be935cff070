"""Files that are not text, known by their first bytes: what each is, and the way that works."""

import re
from pathlib import PurePath

from ..errors import InputError

_OFFICE = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
# The first bytes, the suffixes if those do not tell, and what to say. The first that fits is it.
_KINDS = [
    (
        rb"%PDF-\d",
        "",
        "a PDF. Save its text first, as with pypdf:\n"
        '    text = "\\n".join(page.extract_text() for page in pypdf.PdfReader(path).pages)',
    ),
    (
        _OFFICE,
        ".docx",
        "a Word file. Save it as plain text, or take its text with python-docx:\n"
        '    text = "\\n".join(p.text for p in docx.Document(path).paragraphs)',
    ),
    (_OFFICE, ".doc .wps .odt", "a word processor's file. Save it as plain text, in UTF-8."),
    (rb"\{\\rtf\d", "", "an RTF file. Save it as plain text, in UTF-8."),
    (
        _OFFICE,
        ".xls .xlsb .ods .et",
        "a kind of workbook that cannot be read. Save it as .xlsx, or its sheet as CSV UTF-8.",
    ),
    (
        rb"@\x15\0\0[DE]CS",
        "",
        "a Sogou input method's word list. Convert it to text, as with imewlconverter.",
    ),
    (
        rb"PAR1\x15",
        "",
        "a Parquet file. Save it as JSON lines, as with pandas:\n"
        '    pandas.read_parquet(path).to_json("data.jsonl", orient="records", lines=True)',
    ),
    (rb"\x89PNG\r\n|\xff\xd8\xff", "", "a picture. Get its text with OCR first."),
    (rb"\xd0\xcf\x11\xe0", "", "an old Office file. Save it as plain text, CSV UTF-8 or .xlsx."),
    (
        rb"PK\x03\x04|\x1f\x8b\x08|7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh\d1AY",
        "",
        "an archive. Unpack it first. If it is a workbook, end its name with .xlsx.",
    ),
]


def check_kind(name: str, start: bytes) -> None:
    suffix = PurePath(name).suffix.lower()
    for signature, suffixes, description in _KINDS:
        if re.match(signature, start) and (not suffixes or suffix in suffixes.split()):
            raise InputError(f"{name} is {description}")
