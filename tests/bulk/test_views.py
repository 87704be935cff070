"""`tag --whole`, tables, the list of entities, and masked text."""

import csv
import json
from pathlib import Path

import openpyxl
import pytest
import spacy
from openpyxl.utils.escape import unescape

from spacy_cn_lattice.textio import sheets, texts

RULING = "林知远付了2.66亿元。\r\n知远在南京市，南京 \r\n市。"
MASKED = "[PER1]付了[MONEY1]。\r\n[PER1]在[LOC1]，[LOC1]。"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    nlp = spacy.blank("zh")
    names = {"林知远": "PER", "知远": "PER", "南京市": "LOC", "2.66亿元": "MONEY"}
    patterns = [{"label": label, "pattern": name} for name, label in names.items()]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    nlp.to_disk(path := tmp_path_factory.mktemp("model"))
    return path


def write(name, content):
    if isinstance(content, list):
        content = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in content)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def read_table(name, *columns):
    """Return the rows' cells under some headings, as strings."""
    if name.endswith(".csv"):
        assert Path(name).read_bytes().startswith(b"\xef\xbb\xbf")
        with Path(name).open(encoding="utf-8-sig", newline="") as file:
            header, *rows = csv.reader(file)
    else:
        cells = list(openpyxl.load_workbook(name).active)
        assert {cell.data_type for row in cells for cell in row} <= {"s", "n"}
        header, *rows = [
            ["" if c.value is None else unescape(str(c.value)) for c in r] for r in cells
        ]
    return [[row[header.index(column)] for column in columns or header] for row in rows]


def test_a_whole_file_keeps_its_line_ends(tag, model):
    (record,) = tag(model, write("a.txt", "\ufeff" + RULING), "--whole").records
    assert (record["file"], record["text"]) == ("a.txt", RULING)
    assert [RULING[ent["start"] : ent["end"]] for ent in record["ents"]][2:] == ["知远", "南京市"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_records_are_whole_already(tag, model, line_end):
    lines = line_end.join(['{"text": "知远"}', "", '{"text": "南京市"}', ""])
    records = tag(model, write("a.txt", lines), "--whole").records
    assert [record["text"] for record in records] == ["知远", "", "南京市"]


def test_a_whole_file_is_refused_whole(tag, model, monkeypatch):
    outcome = tag(model, write("a.txt", b"a\r\nb\xff"), "--whole", "-o", "out.jsonl")
    assert outcome.status == 1 and "a.txt, line 2: byte 0xff" in outcome.err
    monkeypatch.setattr(texts, "MAX_LINE_CHARS", 10)
    assert "over 10 characters" in tag(model, write("a.txt", "a\n" * 6), "--whole").err
    assert not Path("out.jsonl").exists()


def test_each_entity_has_a_line(tag, model):
    person, money, _ = tag(model, write("a.txt", RULING), "--to", "entities").records
    assert [mention["text"] for mention in person.pop("mentions")] == ["林知远", "知远"]
    expected = {"file": "a.txt", "name": "林知远", "label": "PER", "aliases": ["知远"]}
    assert person == expected | {"kb_id": "", "value": "", "unit": ""}
    assert (money["value"], money["unit"]) == ("266000000", "CNY")


@pytest.mark.parametrize("output", ["out.csv", "out.xlsx"])
def test_a_folder_becomes_one_table(tag, model, output, monkeypatch):
    monkeypatch.setattr(texts, "CHUNK_BYTES", 32)
    write("in/a.txt", RULING)
    write("in/b.jsonl", '{"text": "知远"}\n' + "{bad}\n" * 20)  # Its first row is taken back.
    write("in/c/d.jsonl", [{"text": "无"}] * 3 + [{"text": "南京市", "id": 7, "name": "x"}])
    outcome = tag(model, "in", "--to", "entities", "-o", output)
    assert outcome.status == 1 and "b.jsonl" in outcome.err
    columns = "file record id input_name name aliases count value error"
    assert read_table(output, *columns.split()) == [
        ["a.txt", "", "", "", "林知远", "知远", "2", "", ""],
        ["a.txt", "", "", "", "2.66亿元", "", "1", "266000000", ""],
        ["a.txt", "", "", "", "南京市", "", "1", "", ""],
        ["b.jsonl", *[""] * 7, "The file could not be read."],
        ["c/d.jsonl", "4", "7", "x", "南京市", "", "1", "", ""],
    ]
    assert tag(model, "in", "--strict", "-o", f"strict-{output}").status == 1
    assert not Path(f"strict-{output}").exists()


def test_each_mention_has_a_row(tag, model):
    records = [{"text": "林知远和知远", "label": "a"}, {"text": None}, {"text": "2.66亿元"}]
    assert tag(model, write("a.jsonl", records), "-o", "out.csv").status == 1
    columns = "record input_label start label text entity value input"
    assert read_table("out.csv", *columns.split()) == [
        ["1", "a", "0", "PER", "林知远", "林知远", "", ""],
        ["1", "a", "4", "PER", "知远", "林知远", "", ""],
        ["2", *[""] * 6, '{"text": null}'],
        ["3", "", "0", "MONEY", "2.66亿元", "2.66亿元", "266000000", ""],
    ]


def test_only_a_bad_row_has_an_error(tag, model):
    tag(model, write("a.jsonl", [{"text": "知远", "error": "无"}, {"text": 1}]), "-o", "a.csv")
    good, bad = read_table("a.csv", "input_error", "error")
    assert (good, bad[0], bad[1][:6]) == (["无", ""], "", "line 2")


def test_a_bad_record_is_no_text_even_in_a_field_named_input(tag, model):
    path = write("a.jsonl", [{"input": "知远"}, {"output": "南京市"}])
    _, bad = tag(model, path, "--text-field", "input").records
    assert (bad["ents"], bad["input"]) == ([], '{"output": "南京市"}')
    with pytest.warns(UserWarning, match="line 2"):
        assert list(texts.read_records(path, text_field="input")) == [("知远", {})]


def test_users_text_stays_text(tag, model):
    formulas = ["=1+1", "+1+1", "-2+3", "@SUM(A1)", "\t=1"]
    numbers = ["000001", "110101199003077777", "1.10", "2E3", "3-2"]
    others = ["#N/A", "a\x0b\x00\r\nb", "_x000D_", ' "a", b ', "-5", "12.5%", "2024-03-18", "😀"]
    notes = [*formulas, *numbers, *others, 110101199003077777, ["a"]]
    write("a.jsonl", [{"text": "知远", "=note": note} for note in notes])
    assert tag(model, "a.jsonl", "-o", "out.xlsx").status == 0
    in_json = ["110101199003077777", '["a"]']
    assert read_table("out.xlsx", "=note") == [[note] for note in [*notes[:-2], *in_json]]
    assert tag(model, "a.jsonl", "-o", "out.csv").status == 0
    guarded = [*(f"'{note}" for note in formulas), *(f"\t{note}" for note in numbers), *others]
    expected = [*guarded, f"\t{in_json[0]}", in_json[1]]
    assert read_table("out.csv", "'=note") == [[note] for note in expected]


@pytest.mark.parametrize(
    ("record", "limit"),
    [
        ({"text": "知远" * 3}, "3 rows"),
        ({"text": "知远", "note": "😀" * 16_384}, "32,767 characters"),
        ({"text": "知远"} | dict.fromkeys(map(str, range(16_384))), "16,384 columns"),
    ],
)
def test_past_a_sheets_limits_nothing_is_lost(tag, model, monkeypatch, record, limit):
    monkeypatch.setattr(sheets, "MAX_ROWS", 3)
    outcome = tag(model, write("a.jsonl", [record]), "-o", write("out.xlsx", "earlier"))
    assert outcome.status == 1 and limit in outcome.err and ".csv" in outcome.err
    assert Path("out.xlsx").read_text() == "earlier"
    assert sorted(path.name for path in Path().iterdir()) == ["a.jsonl", "out.xlsx"]
    assert tag(model, "a.jsonl", "-o", "out.csv").status == 0


@pytest.mark.parametrize(
    "options", ["-o out.csv --to jsonl", "-o out.xlsx --to text", "-o out.xls", "--keep id"]
)
def test_options_that_clash_are_refused(tag, model, options):
    outcome = tag(model, write("a.txt", RULING), *options.split())
    assert (outcome.status, outcome.out, list(Path().glob("out*"))) == (1, b"", [])


def test_plain_text_is_masked_as_plain_text(tag, model):
    assert tag(model, write("in/a.txt", RULING), "--to", "masked").out.decode() == MASKED + "\n"
    write("in/b.jsonl", [{"text": "知远"}])
    tag(model, "in/b.jsonl", "-o", "out/")
    assert tag(model, "in", "--to", "masked", "-o", "out").status == 0
    assert Path("out/a.txt").read_bytes().decode() == MASKED
    assert json.loads(Path("out/b.jsonl").read_bytes()) == {"text": "[PER1]"}


def test_masking_writes_only_the_fields_that_are_asked_for(tag, model):
    write("in/知远.csv", "id,author,text\n007,林知远,知远在南京市\n")
    assert tag(model, "in", "--to", "masked").records == [{"text": "[PER1]在[LOC1]"}]
    outcome = tag(model, "in", "--to", "masked", "--keep", "id", "--keep", "no", "-o", "out.xlsx")
    assert read_table("out.xlsx") == [["007", "[PER1]在[LOC1]"]]
    assert "no record has the field 'no'" in outcome.err
    assert tag(model, "in", "--to", "masked", "--keep", "file").records[0]["file"] == "知远.csv"


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_a_bad_record_leaks_nothing(tag, model, output):
    bad = ['{"text": ["知远"]}', '{"知远": 1}', '"知远"', '{"text": "知远', '{"text": "知远\0"}']
    write("a.jsonl", "\n".join(['{"text": "知远"}'] * 5 + bad))
    outcome = tag(model, "a.jsonl", "--to", "masked", "--keep", "input", "-o", output)
    written = Path(output).read_text("utf-8-sig")
    assert (outcome.status, written.count("[PER1]"), written.count("line ")) == (1, 5, 5)
    assert "知远" not in written + outcome.err
    assert "知远" not in tag(model, write("a.csv", "1,知远\n"), "--to", "masked").err


def test_records_after_a_bad_first_line_are_not_masked_as_text(tag, model):
    outcome = tag(
        model, write("a.txt", "# export\n" + json.dumps({"text": "知远"})), "--to", "masked"
    )
    assert (outcome.status, outcome.out) == (1, b"") and "--format jsonl" in outcome.err


def test_several_processes_write_the_same_table(tag, model, monkeypatch):
    monkeypatch.setattr(texts, "CHUNK_BYTES", 64)
    write("a.txt", "林知远付了2.66亿元\n" * 20)
    for n in (1, 2):
        assert tag(model, "a.txt", "-o", f"{n}.csv", "--n-process", n).status == 0
    assert Path("1.csv").read_bytes() == Path("2.csv").read_bytes()
    assert read_table("2.csv", "record")[::2] == [[str(n)] for n in range(1, 21)]
