"""Folders, two-file formats, DocBins and encodings."""

import pytest
from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.errors import InputError


def test_a_folder_is_read_whole_and_in_natural_order(save, marked, tmp_path):
    save("乙 S-X\n", "10.bmes")
    save([{"text": "甲", "label": []}], "2.jsonl")
    save("[@丙#X*]", "more/c.txt.ann")
    save("丙", "more/c.txt")
    save(b"\xff", ".DS_Store")
    save("About", "README.md")
    corpus = read_corpus(tmp_path)
    assert marked(corpus) == marked(corpus) == "甲|[乙 X]|[丙 X]"
    assert corpus.report.texts == 3
    assert "README.md" in str(corpus.report)


def test_an_unknown_file_in_a_folder_is_an_error(save, tmp_path):
    save("乙 S-X\n", "a.bmes")
    save("没有标注。\n", "b.txt")
    with pytest.raises(InputError, match=r"b\.txt, line 1: cannot tell the format.*`format`"):
        list(read_corpus(tmp_path))


def test_missing_input(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_corpus(tmp_path / "absent")
    with pytest.raises(InputError, match="empty"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(
    ("text", "offsets"),
    [
        ("你好\n在北京", "4 6"),
        ("你好\r\n在北京", "4 6"),
        ("你好\r\n在北京", "5 7"),
        ("\ufeff你好\n在北京", "4 6"),
        ("\ufeff你好\r\n在北京", "6 8"),
    ],
)
def test_brat_as_windows_saves_it(save, marked, tmp_path, text, offsets):
    text_file = save(text, "a.txt")
    spans = save(
        f"\ufeffT1\tLOC {offsets}\t北京\r\nR1\tIn Arg1:T1 Arg2:T1\r\n#1\tNote T1\t查", "a.ann"
    )
    for path in (tmp_path, text_file, spans):
        assert marked(read_corpus(path)) == "你好\n在[北京 LOC]"


def test_brat_fragments_and_empty_annotation(save, read):
    save("北京\n大学和南北大街", "a.txt")
    spans = "T1\tORG 0 2;3 5\t北京 大学\nT2\tLOC 6 7;8 10\t南 大街\n"
    assert read(spans, "a.ann") == ("[北京\n大学 ORG]和{南}北{大街}", {"DISCONTINUOUS": 1})
    assert read("", "a.ann") == ("北京\n大学和南北大街", {"BARE": 1})


def test_damaged_brat(save, refusal):
    assert "needs its text" in refusal("T1\tLOC 1 3\t北京\n", "a.ann")
    save("在北京", "a.txt")
    assert "line 2: the span says" in refusal("T1\tLOC 1 3\t北京\nT2\tX 0 1\t南\n", "a.ann")
    assert "line 1: 'T1\\tLOC 1\\t北京' is not brat" in refusal("T1\tLOC 1\t北京\n", "a.ann")


@pytest.mark.parametrize(
    "names",
    [("sentences.txt", "tags.txt"), ("seq.in", "seq.out"), ("a.txt", "a_labels.txt"), ("b", "a")],
)
@pytest.mark.parametrize(
    "sentences", ["在 北 京\n沪\n", "\ufeff在北京\r\n沪", "在\t北\t京\n沪\n\n"]
)
def test_parallel_files(save, marked, tmp_path, names, sentences):
    files = save(sentences, names[0]), save("O B-LOC I-LOC\nB-LOC\n", names[1])
    for path in (tmp_path, *files):
        assert marked(read_corpus(path)) == "在[北京 LOC]|[沪 LOC]"


def test_damaged_parallel_files(save, refusal):
    assert "no partner" in refusal("O O B-X\n", "tags.txt")
    save("在 北 京\n在 沪\n", "sentences.txt")
    assert "sentences.txt, line 2: " in refusal("O O O\n", "tags.txt")
    assert "tags.txt, line 2: 3 tags for the 2 units" in refusal("O O O\nO O O\n", "tags.txt")
    assert "tags.txt, line 3: " in refusal("O O O\nO O\nO\n", "tags.txt")


def test_a_list_of_labels_is_no_partner(save, read):
    save("O\nB-LOC\nI-LOC\n", "tags.txt")
    assert read("沪 B-LOC\n") == ("[沪 LOC]", {})


@pytest.mark.parametrize("spaces", [[False] * 3, None])
def test_docbin_of_words(read, spaces):
    doc = Doc(Vocab(), words=["住在", "北京", "吧"], spaces=spaces, ents=["O", "B-LOC", None])
    assert read(DocBin(docs=[doc]).to_bytes()) == ("住在[北京 LOC]{吧}", {})


def test_docbin_with_a_span_group_alone(read):
    doc = Doc(Vocab(), words=["在", "北京", "大学"], spaces=[False] * 3)
    doc.spans["sc"] = [doc.char_span(1, 3, "LOC"), doc.char_span(1, 5, "ORG")]
    assert read(DocBin(docs=[doc]).to_bytes()) == ("在[北京大学 ORG]", {"NESTED": 1})


@pytest.mark.parametrize("spaces", [None, [False] * 2])
@pytest.mark.parametrize("ents", [None, ["O", "B-LOC"]], ids=["for spancat", "with ents"])
def test_an_empty_group_means_no_entities_if_the_file_has_no_ents(tmp_path, spaces, ents):
    docs = [Doc(Vocab(), words=["在", "北京"], spaces=spaces, ents=x) for x in (ents, None, None)]
    docs[0].spans["sc"], docs[1].spans["sc"] = [Span(docs[0], 1, 2, "LOC")], []
    DocBin(docs=docs).to_disk(path := tmp_path / "a.spacy")
    assert [bool(record.unknown) for record in read_corpus(path)] == [False, bool(ents), True]


def test_docbin_of_one_token_sentences(read):
    doc = Doc(Vocab(), words=["林知远住在南京。"], spaces=[False], ents=["O"])
    assert read(DocBin(docs=[doc]).to_bytes())[1] == {"UNSPLIT": 1, "BARE": 1}


def test_files_that_are_not_text(refusal):
    assert "not a whole DocBin" in refusal(DocBin().to_bytes()[:-9], "a.spacy")
    assert "CSV UTF-8" in refusal(b"PK\x03\x04", "a.xls")
    assert '`encoding="utf-16-le"`' in refusal("A O\n".encode("utf-16-le"))


@pytest.mark.parametrize("encoding", ["gb18030", "big5", "utf-16"])
def test_encodings_are_named_not_guessed(read, refusal, encoding):
    content = "A O\n北 B-LOC\n京 E-LOC\n".encode(encoding)
    assert read(content, encoding=encoding) == ("A[北京 LOC]", {})
    assert '`encoding="gb18030"`' in refusal(content)


def test_a_decoding_error_gives_its_line(refusal):
    assert "line 5001: this is not utf-8" in refusal("好 O\n".encode() * 5000 + b"\xb1\xb1 O\n")


def test_unknown_options(refusal):
    assert "Unknown `encoding` 'ansi-ish'" in refusal("好 O\n", encoding="ansi-ish")
    assert "Unknown `encoding` 'hex'" in refusal("好 O\n", encoding="hex")
    assert "Unknown `format` 'xml'" in refusal("好 O\n", format="xml")
