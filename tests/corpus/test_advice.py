"""A file that cannot be read is named for what it is, and the code that the refusal shows works."""

import collections
import json
import textwrap
import xml.etree.ElementTree

import pytest
import srsly

import spacy_cn_lattice as cn

TEXT, ANSWER = "苏念在杭州。", json.dumps({"PER": ["苏念"]}, ensure_ascii=False)
XML = "<corpus>\n<sentence><PER>苏念</PER>在杭州。</sentence>\n</corpus>\n"
CHAT = [("system", "找出人名"), ("user", TEXT), ("assistant", ANSWER)]
UIE = [("PER", [{"text": "苏念", "start": 0, "end": 2}]), ("ORG", [])]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (XML, "XML document"),
        ('<?xml version="1.0"?>' + XML.replace("\n", ""), "XML document"),
        ([{"content": TEXT, "result_list": found, "prompt": p} for p, found in UIE], "UIE"),
        ([{"messages": [{"role": role, "content": said} for role, said in CHAT]}], "chats"),
        ([{"id": "a1", "conversations": [{"from": r, "value": s} for r, s in CHAT]}], "chats"),
        ([{"instruction": "找出人名", "input": TEXT, "output": ANSWER}], "instructions"),
        ([{"prompt": TEXT, "response": ANSWER}], "prompts"),
        ([{"body": TEXT, "people": ["苏念"]}], "shape of its own"),
    ],
)
def test_the_code_in_a_refusal_reads_the_file(
    refusal, marked, tmp_path, monkeypatch, content, kind
):
    monkeypatch.chdir(tmp_path)
    explanation, code = refusal(content).split("along these lines:\n")
    assert kind in explanation
    names = {"cn": cn, "collections": collections, "json": json, "srsly": srsly, "xml": xml}
    exec(textwrap.dedent(code), names | {"path": "data.txt"})
    assert marked(cn.read_corpus("train.jsonl")) == "[苏念 PER]在杭州。"


@pytest.mark.parametrize(
    ("name", "start", "kind"),
    [
        ("a.pdf", b"%PDF-1.4\n%\xe2\xe3", "a PDF"),
        ("a.docx", b"PK\3\4\x14\0\xff", "a Word file"),
        ("a.doc", b"\xd0\xcf\x11\xe0\xa1", "word processor"),
        ("a.xls", b"\xd0\xcf\x11\xe0\xa1", "workbook that cannot be read"),
        ("a.txt", b"PK\3\4\x14\0\xff", "an archive"),
        ("a.jsonl.gz", b"\x1f\x8b\x08\0", "an archive"),
        ("a.parquet", b"PAR1\x15\4\xff", "Parquet"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"format": "json", "encoding": "gb18030"}])
def test_what_is_not_text_is_named(refusal, name, start, kind, options):
    message = refusal(start, name, **options)
    assert kind in message
    assert "encoding`" not in message


@pytest.mark.parametrize("first", ["```jsonl", "// exported on Monday"])
def test_a_fence_or_a_comment_around_json_is_named(refusal, first):
    content = f'{first}\n{{"text": "苏念", "label": [[0, 2, "PER"]]}}\n'
    assert f"{first!r} is no part of the data" in refusal(content)


def test_what_only_starts_like_xml_or_a_fence_is_read(read):
    assert (
        read("<北京>\n在<LOC>北京</LOC>\n在<LOC>南京</LOC>\n")[0]
        == "<北京>|在[北京 LOC]|在[南京 LOC]"
    )
    assert read("```\tO\n北\tB-LOC\n京\tI-LOC\n")[0] == "```[北京 LOC]"


def test_spans_beside_a_prompt_get_the_advice_on_keys(refusal):
    span = {"start": 0, "end": 2, "t": "PER", "u": "X"}
    assert "label=KEY" in refusal([{"text": TEXT, "prompt": "找出人名", "spans": [span]}])
