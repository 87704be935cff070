import pytest

from spacy_cn_lattice.corpus import read_corpus

TWO = "[北京 LOC]好|在[沪 LOC]"


def column(tags, text="甲乙丙丁戊己庚辛"):
    return "".join(f"{char} {tag}\n" for char, tag in zip(text, tags.split(), strict=False))


@pytest.mark.parametrize(
    ("tags", "scheme", "expected"),
    [
        ("B-X M-X E-X S-X O", "BMES", "[甲乙丙 X][丁 X]戊"),
        ("B-X I-X E-X S-X O", "BIOES", "[甲乙丙 X][丁 X]戊"),
        ("B-X I-X L-X U-X O", "BILUO", "[甲乙丙 X][丁 X]戊"),
        ("B-X I-X I-X B-X O", "BIO", "[甲乙丙 X][丁 X]戊"),
        ("B-X I-X I-X S-X O", "BIO", "[甲乙丙 X][丁 X]戊"),
        ("I-X I-X I-X B-X I-Y", "IOB1", "[甲乙丙 X][丁 X][戊 Y]"),
        ("X_B X_M X_E X_S o", "BMES suffix", "[甲乙丙 X][丁 X]戊"),
        ("m-B m-I s-B u-B e-B", "BIO suffix", "[甲乙 m][丙 s][丁 u][戊 e]"),
        ("B-m E-m S-s S-u S-b", "BMES", "[甲乙 m][丙 s][丁 u][戊 b]"),
        ("B-a-b_c I-a-b_c B-地名 Ｏ Ｂ－Ｘ", "BIO", "[甲乙 a-b_c][丙 地名]丁[戊 X]"),
        ("O - - B-X O", "BIO", "甲{乙丙}[丁 X]戊"),
    ],
)
def test_schemes(save, marked, tags, scheme, expected):
    corpus = read_corpus(save(column(tags)))
    assert marked(corpus) == expected
    assert f"columns, {scheme} tags" in str(corpus.report)
    assert corpus.report.problems == 0


@pytest.mark.parametrize(
    ("tags", "line", "expected"),
    [
        ("S-X B-X M-X O", 2, "[甲 X]{乙丙}丁"),
        ("S-X O M-X E-X", 3, "[甲 X]乙{丙丁}"),
        ("B-X M-Y E-X S-X", 1, "{甲乙丙}[丁 X]"),
        ("B-X E-X B-X O", 3, "[甲乙 X]{丙}丁"),
        ("B-X B-X E-X O", 1, "{甲}[乙丙 X]丁"),
        ("B-X E-X E-X O", 3, "[甲乙 X]{丙}丁"),
        ("B-X I-X O I-X", 4, "[甲乙 X]丙{丁}"),
        ("B-X I-Y O B-X", 1, "{甲乙}丙[丁 X]"),
    ],
)
def test_broken_span_is_unknown_or_an_error(read, refusal, tags, line, expected):
    assert read(column(tags)) == (expected, {"BROKEN": 1})
    assert f"data.txt, line {line}: broken span" in refusal(column(tags), strict=True)


def test_format_settles_the_scheme(read):
    assert read(column("O I-X I-X")) == ("甲[乙丙 X]", {})
    assert read(column("O I-X I-X"), format="bio") == ("甲{乙丙}", {"BROKEN": 1})


@pytest.mark.parametrize(
    "content",
    [
        "北 B-LOC\n京\tI-LOC\n  好   O  \n\u3000\n在 O\n沪 B-LOC\n\x1a",
        "北 B-LOC\n京 I-LOC\n好 O\n\n\ufeff在 O\n沪 B-LOC\n",
        "北京 ns B-NP B-LOC\n好 a O O\n\n在 p O O\n沪 ns B-NP B-LOC\n",
        "北 B-LOC ns\n京 I-LOC ns\n好 O a\n\n在 O p\n沪 B-LOC ns\n",
        "北 ns\tB-LOC\n京 ns\tI-LOC\n好 a\tO\n\n在 p\tO\n沪 ns\tB-LOC\n",
        "北 B-LOC 0\n京 I-LOC 0\n好 O 0\n\n在 O 0\n沪 B-LOC 0\n",
        "B-LOC\t北\nI-LOC\t京\nO\t好\n\nO\t在\nB-LOC\t沪\n",
        "1 北 B-LOC\n2 京 I-LOC\n3 好 O\n1 在 O\n2 沪 B-LOC\n",
        "北0\tB-LOC\n京1\tI-LOC\n好0\tO\n\n在0\tO\n沪0\tB-LOC\n",
        "字;标签;\r\n北;B-LOC;\r\n京;I-LOC;\r\n好;O;\r\n;;\r\n在;O;\r\n沪;B-LOC;查\r\n",
        '"w","tag"\n"北京","B-LOC"\n"好","O"\n"",""\n"在","O"\n"沪","B-LOC"\n',
        ",char,tag\n0,北,B-LOC\n1,京,I-LOC\n2,好,O\n3,,\n4,在,O\n5,沪,B-LOC\n",
        "id,char,tag\n7,北,B-LOC\n7,京,I-LOC\n7,好,O\n8,在,O\n8,沪,B-LOC\n",
        "char,tag,sentence_id\n北,B-LOC,1\n京,I-LOC,1\n好,O,1\n在,O,2\n沪,B-LOC,2\n",
        "Sentence #,Word,Tag\nSentence: 1,北京,B-LOC\n,好,O\nSentence: 2,在,O\n,沪,B-LOC\n",
        "字\t标签\n北\tB-LOC\n京\tI-LOC\n好\tO\n\n字\t标签\n在\tO\n沪\tB-LOC\n",
        "-DOCSTART- O\n北 B-LOC\n京 I-LOC\n好 O\n-DOCSTART- O\n在 O\n沪 B-LOC\n",
    ],
)
def test_layouts(read, content):
    assert read(content) == (TWO, {})


@pytest.mark.parametrize(
    "content",
    [
        "三月标注,\n,\n字,标签\n北,B-LOC\n京,I-LOC\n好,O\n,\n在,O\n沪,B-LOC\n",
        "sep=;\n北;B-LOC\n京;I-LOC\n好;O\n\n在;O\n沪;B-LOC\n",
        "北 B-LOC\n京 I-LOC\n好 O\n\n# text = 在沪\n在 O\n沪 B-LOC\n",
    ],
)
def test_titles_and_comments_are_reported(read, content):
    assert read(content, strict=True) == (TWO, {"SKIPPED_LINE": 1})


@pytest.mark.parametrize(
    "content",
    [
        '# O\n" O\n, O\n  O\n0 O\nO O\n沪 S-LOC\n',
        '#\tO\n"\tO\n,\tO\n\tO\n0\tO\nO\tO\n沪\tS-LOC\n',
        '#\tO\n""""\tO\n","\tO\n \tO\n0\tO\nO\tO\n沪\tS-LOC\n',
        '#,O\n"""",O\n",",O\n ,O\n0,O\nO,O\n沪,S-LOC\n',
        '#,O\n",O\n,,O\n,O\n0,O\nO,O\n沪,S-LOC\n',
        '1 # O\n2 " O\n3 , O\n4   O\n5 0 O\n6 O O\n7 沪 S-LOC\n',
    ],
)
def test_characters_that_look_like_syntax(read, content):
    assert read(content) == ('#", 0O[沪 LOC]', {})


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("北\n京 O\n好 O\n", "line 1: '北' has no tag"),
        ("北京\n今天 O\n很好 O\n", "line 1: '北京' has no tag"),
        ("北 X-LOC\n京 O\n好 O\n", "line 1: 'X-LOC' is not a tag"),
        ("在 O\n沪 LOC\n好 O\n", "line 2: 'LOC' is not a tag"),
        ("在 O\n沪 B-\n好 O\n", "line 2: 'B-' is not a tag"),
        ("在,O\n沪,\n好,O\n", "line 2: '沪,' has no tag"),
        ("在 O\nB-LOC\n好 O\n", "line 2: 'B-LOC' lacks a column"),
        ("在 O\n沪 O B-LOC\n好 O\n", "line 2: '沪 O B-LOC' has 3 columns"),
        ("在 O\nNew York B-LOC\n好 O\n", "line 2: 'New York B-LOC' has 3 columns"),
        ("在 O\n好 O\n\n#\n", "line 4: '#' has no tag"),
    ],
)
def test_damaged_rows(refusal, content, expected):
    assert expected in refusal(content)


def test_english_words_need_no_option(read):
    content = "-DOCSTART- -X- -X- O\n\nIn IN I-PP O\nNew NNP I-NP I-LOC\nYork NNP I-NP I-LOC\n"
    assert read(content, join=" ") == ("In [New York LOC]", {})
    assert read(content) == ("In [New York LOC]", {})


@pytest.mark.parametrize(
    ("units", "text"),
    [
        ("和|game|boy|玩", "和game boy玩"),
        ("买|iPhone|15|和|V|8|。", "买iPhone 15和V8。"),
        ("和|g|a|m|e|2019|12", "和game201912"),
        ("和|Game|Boy| |玩", "和GameBoy 玩"),
        ("用|Wi|-|Fi", "用Wi-Fi"),
        ("I|like|it|,|José", "I like it , José"),
    ],
)
def test_latin_words_get_their_spaces_back(read, units, text):
    units = units.split("|")
    tags = ["S-X", *["O"] * (len(units) - 2), "S-Y"]
    first, last = units[0], units[-1]
    expected = f"[{first} X]{text[len(first) : -len(last)]}[{last} Y]", {}
    assert read("".join(f"{u}\t{t}\n" for u, t in zip(units, tags, strict=True))) == expected
    assert read([{"tokens": units, "tags": tags}]) == expected
    spans = [[0, 1, "X"], [len(units) - 1, len(units), "Y"]]
    assert read([{"tokens": units, "spans": spans}]) == expected


def test_latin_words_in_the_other_formats_of_units(read):
    assert read("玩/v game/n boy/n 的/u 林远/nr\n")[0] == "玩game boy的[林远 PER]"
    assert read("玩/o game/T boy/T 2代/o\n")[0] == "玩[game T] [boy T]2代"
    item = {"tokens": ["game", "boy", "在", "南京"], "spans": [[8, 10, "LOC"]]}
    assert read([item], offsets="chars")[0] == "gameboy在[南京 LOC]"


def test_sentences_exported_as_one_token_are_refused(read, refusal):
    content = "-DOCSTART- -X- O\n林知远住在南京。 -X- _ B-PER\n\n今天没有下雨。 -X- _ O\n"
    assert "export JSON" in refusal(content)
    assert read("中华人民共和国 B-LOC\n")[1] == {"UNSPLIT": 1}
    assert read("中华人民共和国 B-LOC\n成立 O\n")[1] == {}


def test_whitespace_at_a_span_edge_is_trimmed(read):
    assert read("在 O\n  B-LOC\n沪 E-LOC\n") == ("在 [沪 LOC]", {"TRIMMED": 1})


def test_tags_that_come_late_in_a_long_file(read):
    text, findings = read("好 O\n" * 3000 + "北 I-LOC\n京 I-LOC\n")
    assert (text, findings) == ("好" * 3000 + "[北京 LOC]", {})
