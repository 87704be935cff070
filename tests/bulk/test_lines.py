"""What goes in and what comes out, line by line."""

import io
import json
import re
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest

from spacy_cn_lattice.bulk import run
from spacy_cn_lattice.textio import texts as reading

NANJING = {"start": 1, "end": 4, "label": "LOC", "text": "南京市", "score": None}
TEXT = "在南京市\n\n 你好\n"
TAGGED = [
    {"text": "在南京市", "ents": [NANJING]},
    {"text": "", "ents": []},
    {"text": " 你好", "ents": []},
]


@pytest.fixture
def tag_bytes(tag, ruler):
    def call(data, *args, name="in.txt"):
        Path(name).write_bytes(data.encode() if isinstance(data, str) else data)
        return tag(ruler, name, *args)

    return call


@pytest.mark.parametrize("chunk_bytes", [1, 7, reading.CHUNK_BYTES])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TEXT, "utf-8"),
        (TEXT.rstrip(), "utf-8"),
        ("\ufeff" + TEXT.replace("\n", "\r\n"), "utf-8"),
        (TEXT.replace("\n", "\r"), "utf-8"),
        (TEXT.replace("\n", "\n\ufeff"), "utf-8"),
        (TEXT, "gb18030"),
        (TEXT.replace("\n", "\r\n"), "utf-16"),
    ],
    ids=["clean", "unended", "bom-crlf", "cr", "joined-boms", "gb18030", "utf-16"],
)
def test_text_however_saved_and_cut(tag_bytes, monkeypatch, text, encoding, chunk_bytes):
    monkeypatch.setattr(reading, "CHUNK_BYTES", chunk_bytes)
    outcome = tag_bytes(text.encode(encoding), "--encoding", encoding)
    assert (outcome.status, outcome.records) == (0, TAGGED)


@pytest.mark.parametrize("data", ["", "\ufeff"])
def test_empty_input_gives_an_empty_file(tag_bytes, data):
    assert tag_bytes(data, "-o", "out.jsonl").status == 0
    assert Path("out.jsonl").read_bytes() == b""


def test_only_line_feeds_and_returns_end_a_line(tag_bytes):
    texts = [f"{char}南京市{char}" for char in "\u2028\u2029\x85\x0c\x0b\x1c"]
    assert tag_bytes("\n".join(texts)).records == [{"text": t, "ents": [NANJING]} for t in texts]


@pytest.mark.parametrize("name", ["in.jsonl", "in.txt", "wiki_00"])
def test_json_keeps_other_fields_and_their_order(tag_bytes, name):
    record = {"id": 2**70, "text": "\n南京市", "meta": {"来源": [None, 1.5]}}
    outcome = tag_bytes(f"\ufeff\r\n{json.dumps(record)}\r\n", name=name)
    assert outcome.records == [{"text": "", "ents": []}, record | {"ents": [NANJING]}]
    assert list(outcome.records[1]) == [*record, "ents"]
    assert "来源" in outcome.out.decode()


def test_tagging_the_output_changes_nothing(tag_bytes):
    once = tag_bytes(TEXT).out
    assert tag_bytes(once).out == once


def test_format_and_text_field(tag_bytes):
    line = '{"正文": "在南京市"}'
    assert tag_bytes(line, "--format", "text", name="in.jsonl").records[0]["text"] == line
    assert tag_bytes(line, "--text-field", "正文").records == [
        {"正文": "在南京市", "ents": [NANJING]}
    ]
    assert "not valid JSON" in tag_bytes(TEXT, "--format", "jsonl").err
    assert tag_bytes("{注}南京市").records[0]["text"] == "{注}南京市"
    assert "another field" in tag_bytes(line, "--text-field", "ents").err


def test_half_an_emoji_passes_through(tag_bytes):
    outcome = tag_bytes(r'{"text": "\ud83d南京市", "note": "\udc00"}')
    assert outcome.records == [{"text": "\ud83d南京市", "note": "\udc00", "ents": [NANJING]}]


@pytest.mark.parametrize("chunk_bytes", [30, reading.CHUNK_BYTES])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "cut', "not valid JSON (Unterminated string starting at column 10)"),
        (b"[1]", "[1] is not a JSON object"),
        (b'{"body": ""}', 'no field "text" among ["body"]'),
        (b'{"text": null}', 'field "text" is null'),
        (b'{"text": "\xe5"}', "byte 0xe5 at column 11"),
        pytest.param(b"[" * 100_000, "not readable as JSON", id="deep"),
        pytest.param(b'{"a": ' + b"[" * 900 + b"]" * 900 + b"}", "nested over 200", id="nested"),
    ],
)
def test_bad_record_is_reported_and_keeps_its_place(
    tag_bytes, monkeypatch, line, cause, chunk_bytes
):
    monkeypatch.setattr(reading, "CHUNK_BYTES", chunk_bytes)
    good = '{"text": "在南京市"}\n'.encode()
    outcome = tag_bytes(good + b"\n" + line + b"\n" + good)
    assert outcome.status == 1
    assert f"in.txt, line 3: {cause}" in outcome.err
    first, _, bad, last = outcome.records
    assert first == last == TAGGED[0]
    assert bad["error"].startswith(f"line 3: {cause}")
    assert (bad["input"], bad["ents"]) == (line.decode(errors="replace"), [])


def test_strict_stops_and_keeps_the_old_output(tag_bytes):
    Path("out.jsonl").write_text("old")
    outcome = tag_bytes('{"text": "一"}\n{"text": "二"}\n{', "--strict", "-o", "out.jsonl")
    assert outcome.status == 1
    assert "in.txt, line 3" in outcome.err
    assert Path("out.jsonl").read_text() == "old"


def test_many_bad_records_do_not_flood_the_screen(tag_bytes):
    outcome = tag_bytes('{"text": "一"}\n{"text": "二"}\n{}\n' * 150)
    assert outcome.err.count("Bad record") == 100
    assert "150 bad records" in outcome.err


@pytest.mark.parametrize(
    ("data", "args", "remedy"),
    [
        (TEXT.encode("gbk"), [], "--encoding"),
        (TEXT.encode("utf-16"), [], "--encoding"),
        ("one\ntwo\nthree\n".encode("utf-16"), [], "--encoding"),
        (TEXT.encode(), ["--encoding", "utf-16"], "--encoding"),
        (TEXT.encode(), ["--encoding", "utf-9"], "not a text encoding"),
        (json.dumps(TAGGED, indent=1).encode()[:-9], [], "not valid JSON"),
        ('[\n{"text": "南京"}]'.encode("gbk"), [], "line 2: byte 0xc4 at column 11"),
        (b'{"body": "a"}\n' * 20_000, [], "--text-field"),
    ],
    ids=[
        "gbk",
        "utf-16",
        "utf-16-ascii",
        "not-utf-16",
        "unknown",
        "cut-array",
        "gbk-array",
        "field",
    ],
)
def test_input_of_the_wrong_kind_gets_no_output(tag_bytes, data, args, remedy):
    outcome = tag_bytes(data, "-o", "out.jsonl", *args)
    assert outcome.status == 1
    assert remedy in outcome.err
    assert len(outcome.err.splitlines()) <= 2
    assert [path.name for path in Path().iterdir()] == ["in.txt"]


def test_summary_goes_to_standard_error(tag_bytes):
    assert "Tagged 3 lines (7 characters)" in tag_bytes(TEXT).err
    assert tag_bytes(TEXT, "--quiet").err == ""


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_is_shown(tag_bytes, monkeypatch, is_terminal):
    monkeypatch.setattr(run, "LOG_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    err = tag_bytes(TEXT).err
    assert "/22.0 [" in err
    assert ("\r" in err) == is_terminal


ROWS = [["id", "content", "note"], ["007", "在南京市", '他说"好",\n走了'], ["8", "", ""]]
CSV = '\ufeffid,content,note\r\n007,在南京市,"他说""好"",\r\n走了"\r\n8,,\r\n'


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.xlsx", "a.json", "indented.txt"])
def test_tables_and_arrays_keep_their_other_columns(tag, ruler, name):
    objects = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]
    if name.endswith("sv"):
        objects[0]["note"] = objects[0]["note"].replace("\n", "\r\n")
    if name == "a.xlsx":
        book = openpyxl.Workbook()
        for row in ROWS:
            book.active.append(row)
        book.save(name)
    elif name.endswith("sv"):
        content = CSV if name == "a.csv" else CSV.replace(",", "\t").replace('"\t\r', '",\r')
        Path(name).write_bytes(content.encode())
    else:
        Path(name).write_text(json.dumps(objects, indent=None if name == "a.json" else 1))
    outcome = tag(ruler, name, "--text-field", "content")
    assert outcome.records == [objects[0] | {"ents": [NANJING]}, objects[1] | {"ents": []}]
    assert '"content", "note"]' in tag(ruler, name).err


def test_tables_with_one_column_or_a_bad_row(tag_bytes):
    assert tag_bytes(TEXT, name="a.csv").records == TAGGED
    assert tag_bytes("text\n" + TEXT, name="a.csv").records == TAGGED
    outcome = tag_bytes("id;text\n1;在南京市\n2;甲;乙\n3;丙\n", name="a.csv")
    assert [record.get("input") for record in outcome.records] == [None, "2;甲;乙", None]
    assert "a.csv, line 3: 3 cells under 2 headings" in outcome.err


def test_numbers_leave_as_they_came_and_controls_are_escaped(tag_bytes):
    fields = '{"a": [1e400, {"b": 1234567890.123456789012}], "c": 1.50, "text": "\\u009b"'
    assert tag_bytes(fields + "}").out.decode() == fields + ', "ents": []}\n'
    assert "\x1b" not in tag_bytes('{"text": "甲"}\n{}', name="\x1b[2J.txt").err


@pytest.mark.parametrize(
    ("lines", "n_bad"),
    [
        (["{}"] * 300 + ['{"text": "甲"}'] * 5000, 300),
        (['{"text": ""}'] * 50 + ['{"text": null}'], 1),
    ],
)
def test_a_bad_start_does_not_lose_the_good_records(tag_bytes, monkeypatch, lines, n_bad):
    monkeypatch.setattr(reading, "CHUNK_BYTES", 1000)
    records = tag_bytes("\n".join(lines), name="a.jsonl").records
    assert (len(records), sum("error" in record for record in records)) == (len(lines), n_bad)


@pytest.mark.parametrize("chunk_bytes", [7, 300])
def test_an_overlong_line_is_a_bad_record(tag_bytes, monkeypatch, chunk_bytes):
    monkeypatch.setattr(reading, "CHUNK_BYTES", chunk_bytes)
    monkeypatch.setattr(reading, "MAX_LINE_CHARS", 1000)
    first, bad, last = tag_bytes(f"{'甲' * 1000}\n{'乙' * 9000}\n在南京市").records
    assert (first["text"], last) == ("甲" * 1000, TAGGED[0])
    assert "line 2: it has over 1,000 characters" in bad["error"]
    assert len(bad["input"]) < 200


@pytest.mark.parametrize("title", ["", "三月的留言,,\n\n", "导出：,三月,\n"])
def test_only_a_title_may_stand_above_the_header(tag_bytes, title):
    table = title + "id,type,content\n1,图,甲\n2,text,在南京市\n"
    assert 'has no column "text"' in tag_bytes(table, name="a.csv").err
    records = tag_bytes(table, "--text-field", "content", name="a.csv").records
    assert [record["content"] for record in records] == ["甲", "在南京市"]


def test_quotation_marks_in_two_rows_do_not_join_those_between(tag_bytes):
    rows = ["id\ttext", '1\t"甲', *(f"{i}\t乙" for i in range(2, 500)), '500\t27"', "501\t丙"]
    records = tag_bytes("\n".join(rows), name="a.tsv").records
    assert [record.get("id") for record in records] == [None, *map(str, range(2, 502))]
    assert records[499]["text"] == '27"'


@pytest.mark.parametrize("note", ["甲,乙", 'He said, "no"', "甲, "])
def test_a_cell_keeps_its_spaces_beside_a_quoted_one(tag_bytes, note):
    cell = note.replace('"', '""')
    (record,) = tag_bytes(f'id,text,note\n1,  在南京市,"{cell}"\n', name="a.csv").records
    assert (record["text"], record["note"]) == ("  在南京市", note)


def test_a_workbook_is_not_advised_to_be_read_as_text(tag, ruler):
    book = openpyxl.Workbook()
    book.active.append(["编号", "内容"])
    book.save("a.xlsx")
    assert tag(ruler, "a.xlsx").err.strip().endswith("tag with --text-field.")


def test_an_empty_styled_cell_adds_no_rows(tag, ruler):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "text", "在南京市"
    book.active["A50000"].font = openpyxl.styles.Font(bold=True)
    book.save("a.xlsx")
    assert tag(ruler, "a.xlsx").records == TAGGED[:1]


@pytest.mark.parametrize(
    ("value", "pattern", "shown"),
    [
        (1, "000000", "000001"),
        (1234567, "000000", "1234567"),
        (63, '000000".SZ"', "000063.SZ"),
        (1012345678, r"000\-00000000_ ", "010-12345678"),
        (1.256, "0.00", "1.256"),
        (1200, "#,##0", "1200"),
    ],
)
def test_a_code_is_read_as_it_shows_and_a_number_whole(tag, ruler, value, pattern, shown):
    book = openpyxl.Workbook()
    book.active.append(["id", "text"])
    book.active.append([value, "甲"])
    book.active["A2"].number_format = pattern
    book.save("a.xlsx")
    assert tag(ruler, "a.xlsx").records[0]["id"] == shown


def test_a_formula_gives_its_saved_value_or_a_bad_record(tag, ruler):
    book = openpyxl.Workbook()
    for text in ("text", "=B2", "=B3", "=B4"):
        book.active.append([text])
    book.save(saved := io.BytesIO())
    with zipfile.ZipFile(saved) as before, zipfile.ZipFile("a.xlsx", "w") as after:
        for name in before.namelist():
            xml = before.read(name).decode()
            for row, value in {2: "在南京市", 3: ""}.items():
                cell = f'<c r="A{row}" t="str"><f>B{row}</f><v>{value}</v></c>'
                xml = re.sub(f'<c r="A{row}".*?</c>', cell, xml)
            after.writestr(name, xml)
    first, empty, bad = tag(ruler, "a.xlsx").records
    assert (first, empty) == (TAGGED[0], {"text": "", "ents": []})
    assert "line 4: a formula has no saved value" in bad["error"]


@pytest.mark.parametrize("options", [[], ["--whole"], ["--to", "masked"], ["--format", "table"]])
def test_what_is_not_text_is_named(tag_bytes, options):
    outcome = tag_bytes(b"%PDF-1.7\n1 0 obj\n", *options)
    assert (outcome.status, outcome.out) == (1, b"")
    assert "in.txt is a PDF" in outcome.err


def test_the_inputs_own_ents_are_kept(tag_bytes):
    (record,) = tag_bytes('{"text": "在南京市", "ents": [[1, 3, "CITY"]]}').records
    assert record == TAGGED[0] | {"input_ents": [[1, 3, "CITY"]]}


def test_an_array_keeps_its_numbers_and_its_bad_items(tag_bytes):
    outcome = tag_bytes('[\n{"n": 1.50,\n "text": "甲"},\n"乙",\n{"body": 1}]', name="a.json")
    assert outcome.out.decode().startswith('{"n": 1.50, "text": "甲", "ents": []}\n{"text": "乙"')
    assert outcome.records[2]["error"] == 'line 5: no field "text" among ["body"]. Add it.'
    assert "--text-field" in outcome.err


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_a_tsv_may_have_a_line_break_in_a_cell_or_be_a_csv(tag_bytes, delimiter):
    table = 'id,text,note\n1,"甲\n乙",丙\n'.replace(",", delimiter)
    assert [record["text"] for record in tag_bytes(table, name="a.tsv").records] == ["甲\n乙"]
