"""docs/documents.md leads from a folder of PDFs to a spreadsheet."""

import re
import shlex
import sys
from pathlib import Path

import openpyxl
import pytest
from pypdf import PdfWriter
from pypdf.generic import ArrayObject, ContentStream, DictionaryObject, NameObject

from spacy_cn_lattice.cli import main

FILINGS = {
    "ruling": [
        "原告上海澄海建设集团有限公司（以下简称澄海公司）于二〇二一年八月十八日起诉。",
        "澄海公司请求支付人民币壹佰贰拾万元。",
    ],
    "notice": ["公司已向林知远支付现金2.73亿元。"],
}


def make_pdf_object(value):
    if isinstance(value, dict):
        return DictionaryObject({NameObject(f"/{k}"): make_pdf_object(v) for k, v in value.items()})
    if isinstance(value, list):
        return ArrayObject(map(make_pdf_object, value))
    return NameObject(f"/{value}")


def write_pdf(path, pages):
    """The font is one of Adobe's standard Chinese ones, which a file need not carry."""
    named = {"Type": "Font", "BaseFont": "STSong-Light"}
    font = named | {"Subtype": "Type0", "Encoding": "UniGB-UTF16-H"}
    font["DescendantFonts"] = [named | {"Subtype": "CIDFontType0"}]
    writer = PdfWriter()
    for line in pages:
        page, content = writer.add_blank_page(595, 842), ContentStream(None, writer)
        page[NameObject("/Resources")] = make_pdf_object({"Font": {"F": font}})
        content.set_data(f"BT /F 12 Tf 50 780 Td <{line.encode('utf-16-be').hex()}> Tj ET".encode())
        page.replace_contents(content)
    writer.write(path)


def test_pdfs_become_one_spreadsheet(repo, tmp_path, monkeypatch):
    page = (repo / "docs" / "documents.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Path("pdfs").mkdir()
    for name, pages in FILINGS.items():
        write_pdf(f"pdfs/{name}.pdf", pages)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    monkeypatch.setattr(sys, "argv", shlex.split(re.search(r"```sh\n(.*)", page)[1]))
    with pytest.raises(SystemExit) as stop:
        main()
    assert not stop.value.code
    header, *rows = openpyxl.load_workbook("filings.xlsx").active.values
    columns = [header.index(name) for name in ("file", "name", "aliases", "value", "unit")]
    assert {tuple(row[i] for i in columns) for row in rows} >= {
        ("notice.txt", "林知远", None, None, None),
        ("notice.txt", "2.73亿元", None, "273000000", "CNY"),
        ("ruling.txt", "上海澄海建设集团有限公司", "澄海公司", None, None),
        ("ruling.txt", "二〇二一年八月十八日", None, "2021-08-18", None),
        ("ruling.txt", "人民币壹佰贰拾万元", None, "1200000", "CNY"),
    }
