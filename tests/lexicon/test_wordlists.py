import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.lexicon.wordlists import Entry, read_word_list

LABELLED = [
    Entry("林知远", label="name"),
    Entry("Blue Fern, Inc.", label="ORG"),
    Entry("青禾", label="ORG"),
]


@pytest.fixture
def read(tmp_path):
    def read(text, name="words.txt", saved_as="utf-8", **options):
        (tmp_path / name).write_bytes(text.encode(saved_as))
        return read_word_list(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_plain_list(read, newline):
    words = ["青禾", "Blue Fern, Inc.", "iPhone 15", "iPad mini", "#话题#", "12306", "苹果 CEO"]
    result = read("\ufeff" + newline.join(["# names", "", *(f" {word} " for word in words)]))
    assert result.entries == [Entry(word) for word in words]
    assert result.report() == ""


def test_jieba_user_dictionary(read):
    assert read("云梨 5\n林知远 2 nr\n青禾\n江城 ns\nBlue Fern社 20\nC# 3 eng\n").entries == [
        Entry("云梨", 5),
        Entry("林知远", 2, "nr"),
        Entry("青禾"),
        Entry("江城", None, "ns"),
        Entry("Blue Fern社", 20),
        Entry("C#", 3, "eng"),
    ]


@pytest.mark.parametrize(
    "count", ["1250000", "1,250,000", "1\xa0250\xa0000", "1.25E+06", "1250000.0"]
)
def test_counts(read, count):
    assert read(f"香梨 \t {count}\n鸭梨\t7 \n").entries == [
        Entry("香梨", 1250000),
        Entry("鸭梨", 7),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "林知远\tname\nBlue Fern, Inc.\tORG\n青禾\tORG\n",
        "林知远\tname\t1\t在…说\nBlue Fern, Inc.\tORG\t0.93\t加入…\n青禾\tORG\t0.5\t\n",
        '林知远,name\r\n"Blue Fern, Inc.",ORG\r\n,\r\n青禾, ORG,\r\n',
        "名单;\n;\n名称;类别\n林知远;name\nBlue Fern, Inc.;ORG\n名称;类别\n青禾;ORG\n",
        "Label\trow\tWord\nname\t1\t林知远\nORG\t2\tBlue Fern, Inc.\nORG\t3\t青禾\n",
        "公司\t标签\n林知远\tname\nBlue Fern, Inc.\tORG\n青禾\tORG\n",
        "word\ttag\n林知远\tname\nBlue Fern, Inc.\tORG\n青禾\tORG\n",
        "1\t林知远\tname\n2\tBlue Fern, Inc.\tORG\n3\t青禾\tORG\n",
    ],
)
def test_labels(read, text):
    result = read(text)
    assert (result.entries, result.damaged) == (LABELLED, [])


@pytest.mark.parametrize(
    "text", ["青禾 ORG\n江城 ORG\n", "青禾，ORG\n江城，ORG\n", "ORG,青禾\nORG,江城\n"]
)
def test_labels_as_people_type_them(read, text):
    assert read(text).entries == [Entry("青禾", label="ORG"), Entry("江城", label="ORG")]


def test_optional_columns(read):
    assert read("青禾\n江城\tLOC\n").entries == [Entry("青禾"), Entry("江城", label="LOC")]
    assert read("江城\t3\tns\n").entries == [Entry("江城", 3, "ns")]
    assert read("江城\t3\tLOC\n").entries == [Entry("江城", 3, label="LOC")]
    assert read('name\n"A, B"\n青禾\n江城\n', "a.csv").entries[:2] == [Entry("A, B"), Entry("青禾")]
    assert read("").entries == []


def test_a_damaged_count_keeps_its_word(read):
    result = read("香梨\t9\n鸭梨\t12s\n\t4\n雪梨\t3\n")
    assert result.entries == [Entry("香梨", 9), Entry("鸭梨"), Entry("雪梨", 3)]
    assert [row.line for row in result.damaged] == [2, 3]
    assert "words.txt: 2 damaged rows\n  line 2: '鸭梨\\t12s': the count" in result.report()


def test_damaged_csv_rows(read):
    result = read('名单\n\n青禾,ORG\nBlue, Inc.,ORG\n"江城,LOC\n林远,PER\n云社,ORG,新增\n')
    assert [entry.word for entry in result.entries] == ["青禾", "林远", "云社"]
    assert [row.line for row in result.damaged] == [1, 4, 5]


def test_a_long_report_is_cut_short(read):
    report = read("甲\t1\n" * 30 + "乙\t1?\n" * 25).report()
    assert "25 damaged rows" in report
    assert report.endswith("and 15 more")


def test_unreadable_files(read, tmp_path):
    assert read("青禾\n", saved_as="gbk", encoding="gb18030").entries == [Entry("青禾")]
    with pytest.raises(InputError, match=r"words\.txt, line 2: this is not utf-8.*UTF-8"):
        read("A\n青禾\n", saved_as="gbk")
    with pytest.raises(InputError, match="Unknown `encoding`"):
        read("青禾\n", encoding="nope")
    with pytest.raises(InputError, match="not a file"):
        read_word_list(tmp_path / "absent.txt")


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([*'梨A12.\t ,，;"\n\n', "ORG", "nr", "name", "label"])).map("".join)
)
def test_any_text_gives_trimmed_words(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("list") / "words.txt"
    path.write_text(text, "utf-8")
    assert all(e.word and e.word == e.word.strip() for e in read_word_list(path).entries)


@pytest.mark.parametrize(
    ("name", "entries", "damaged"),
    [
        ("THUOCL_caijing.txt", 3830, []),
        ("THUOCL_diming.txt", 44804, [35690, 35724]),
        ("THUOCL_food.txt", 8974, [39]),
        ("THUOCL_lishimingren.txt", 13658, []),
        ("jieba_userdict.txt", 10, []),
    ],
)
def test_published_lists(public_data, name, entries, damaged):
    result = read_word_list(public_data / "lexicons" / name)
    assert (len(result.entries), [row.line for row in result.damaged]) == (entries, damaged)
    assert result.entries[0].count
    assert not any(entry.label or "\ufeff" in entry.word for entry in result.entries)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
def test_a_cell_may_hold_line_breaks(read, delimiter, newline):
    rows = [
        ["name", "label", "aliases", "note"],
        ["青禾研究院", "ORG", '"青禾\n青禾院"', '"在江城\n\n待核实"'],
        ['"林知远\n"', "PER", "", ""],
        ['"江城\n大学"', "ORG", "", ""],
        ["云梨", "PRODUCT", "", ""],
    ]
    result = read(newline.join(map(delimiter.join, rows)), "names.csv")
    assert result.entries == [
        Entry("青禾研究院", label="ORG", aliases=("青禾", "青禾院")),
        Entry("林知远", label="PER"),
        Entry("云梨", label="PRODUCT"),
    ]
    [damaged] = result.damaged
    assert damaged.line == 8 and "line break" in damaged.cause


def test_a_stray_quotation_mark_takes_no_later_row(read):
    result = read('"云梨,PRODUCT\n林知远,name\n"Blue Fern, Inc.",ORG\n青禾,ORG\n', "names.csv")
    assert result.entries == LABELLED
    assert [row.line for row in result.damaged] == [1]


def test_labels_without_their_names_are_not_words(read):
    result = read(",ORG\n,PER\n,ORG\n", "names.csv")
    assert result.entries == []
    assert [row.cause for row in result.damaged] == ["there is no word; left out"] * 3
    assert read(",IBM\n,BMW\n", "names.csv").entries == [Entry("IBM"), Entry("BMW")]


def test_hanlp_and_jieba_tags_are_no_part_of_the_word(read):
    assert read("青禾电视台 nt 9\n云梨 n 2 nz 1\n雪梨 brand\n").entries == [
        Entry("青禾电视台", 9, "nt"),
        Entry("云梨", 3, "n"),
        Entry("雪梨", None, "brand"),
    ]
    assert read("华为 pro\n青禾\n江城\n").entries[0] == Entry("华为 pro")


def test_a_tab_in_one_cell_damages_one_row(read):
    result = read("青禾,ORG\n江\t城,LOC\n林远,PER\n", "names.csv")
    assert result.entries == [Entry("青禾", label="ORG"), Entry("林远", label="PER")]
    assert [row.line for row in result.damaged] == [2]


@pytest.mark.parametrize("has_labels", [False, True])
def test_a_workbook(tmp_path, has_labels):
    book = openpyxl.Workbook()
    for row in [("名称", "类别"), *((entry.word, entry.label) for entry in LABELLED)]:
        book.active.append(row[: 1 + has_labels])
    book.save(tmp_path / "names.xlsx")
    expected = LABELLED if has_labels else [Entry(entry.word) for entry in LABELLED]
    assert read_word_list(tmp_path / "names.xlsx").entries == expected


def test_no_column_of_aliases_or_ids_is_lost(read):
    [entry] = read("id,名称,别名,简称,kb_id\n1,青禾研究院,青禾院,青禾,Q7\n", "names.csv").entries
    assert entry == Entry("青禾研究院", aliases=("青禾院", "青禾"), details=(), kb_id="Q7")


@pytest.mark.parametrize(
    "text",
    [
        "青禾\tqing he\t12\n云\tyun\t2\nA股\ta gu\t3\n",
        "# Rime\n---\nname: mine\n...\n青禾\tqing he\t12\n云\tyun\t2\nA股\ta gu\t3\n",
        "qing'he 青禾 12\nyun 云 2\na'gu A股 3\n",
        "青禾 'qing'he 12\n云 'yun 2\nA股 'a'gu 3\n",
        '"青禾","qing\xa0he","12"\n"云","yun","2"\n"A股","a gu","3"\n',
        "青禾,qing1 he2,12\n云,yun2,2\nA股,a gu3,3\n",
    ],
)
def test_an_input_methods_pinyin_is_no_word_or_label(read, text):
    result = read(text)
    assert (result.entries, result.damaged) == (
        [Entry("青禾", 12), Entry("云", 2), Entry("A股", 3)],
        [],
    )


def test_words_that_look_like_the_edges_of_a_header_stay(read):
    words = ["的", "---", "了", "...", "南京"]
    assert [entry.word for entry in read("\n".join(words)).entries] == words


def test_what_only_looks_like_pinyin_stays(read):
    assert [e.tag for e in read("好 5 a\n去 3 v\n南京 4 ns\n").entries] == ["a", "v", "ns"]
    assert read("青禾\tname\n云梨\tgame\n").entries[1] == Entry("云梨", label="game")
    assert read("name,aliases\n李明,li ming\n").entries == [Entry("李明", aliases=("li ming",))]


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [("XFD1048576", "远", "row 1,048,576 and column 16,384"), ("A2", "=B2", "line 2: a formula")],
)
def test_a_workbook_that_cannot_be_a_list(tmp_path, place, value, cause):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[place] = "青禾", value
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match=cause):
        read_word_list(tmp_path / "a.xlsx")


def test_a_binary_list_is_named(tmp_path):
    (path := tmp_path / "a.scel").write_bytes(b"@\x15\0\0DCS\1\1\0\0\0\xff")
    with pytest.raises(InputError, match="Sogou"):
        read_word_list(path)


def test_a_header_counts_even_if_the_words_heading_is_unknown(read):
    header = "序号,公司名称,地址,类别,别名,编号\n"
    result = read(f"{header}1,青禾研究院,杭州,ORG,青禾院,001\n{header}", "a.csv")
    assert result.entries == [Entry("青禾研究院", label="ORG", aliases=("青禾院",), kb_id="001")]
    assert result.report() == ""
