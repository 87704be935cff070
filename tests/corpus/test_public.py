"""Published files, which are not part of the repository."""

import re

import pytest

from spacy_cn_lattice.cli.project.corpora import find_sources
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.corpus.public import RECIPES
from spacy_cn_lattice.corpus.report import Report


def sizes(records):
    return len(records), sum(len(record.spans) for record in records)


@pytest.mark.parametrize(
    ("name", "expected", "problems"),
    [
        ("resume", [(3821, 13436), (463, 1497), (477, 1630)], 4),
        ("weibo", [(1350, 1884), (270, 389), (270, 414)], 14),
        ("cluener", [(9748, 21747), (1000, 2225), (1343, 3072)], 0),
        ("cmeee", [(4000, 21037), (500, 2746), (500, 2298)], 4),
        ("chinese_nested", [(1500, 13298), (500, 4375), (500, 4457)], 30),
        ("people_daily", [(2548, 43514), (268, 3995), (332, 5727)], 0),
        ("msra", [(42000, 72098), (3000, 2961), (3442, 6190)], 0),
    ],
)
@pytest.mark.slow
def test_named_corpora(public_data, name, expected, problems):
    report = Report()
    splits = RECIPES[name].read(find_sources(name, public_data / "corpora" / name), report)
    assert list(map(sizes, splits.values())) == expected
    assert report.problems == problems


@pytest.mark.parametrize(
    ("name", "expected", "first_mention"),
    [
        ("bom_bmes_pos.txt", (12, 156), ("迈向", "v")),
        ("brat", (6, 179), None),
        ("char_pos_tag.txt", (240, 1391), ("2018年4月26日", "date")),
        ("doccano_triples.jsonl", (20, 33), ("08年", "year")),
        ("ernie_msra_dev.tsv", (500, 871), ("青岛海牛队", "ORG")),
        ("lac_test_part.tsv", (100, 53), ("后来", "TIME")),
        ("msra_chunk_slash.txt", (4365, 6181), ("中共中央", "ORG")),
        ("parallel", (3000, 5011), ("江苏", "LOC")),
        ("people_daily_raw.txt", (2, 65), ("中共中央", "ORG")),
        ("weibo_char_position.txt", (270, 389), ("老百姓", "PER.NOM")),
        ("yedda_demo.ann", (7, 16), ("你们", "Person")),
    ],
)
def test_format_samples(public_data, name, expected, first_mention):
    records = list(read_corpus(public_data / "formats" / name, strict=True))
    assert sizes(records) == expected
    mentions = [(r.text[start:end], label) for r in records for start, end, label in r.mentions]
    assert first_mention in (None, mentions[0])


def test_weibo_with_positions_equals_weibo(public_data):
    positioned = read_corpus(public_data / "formats" / "weibo_char_position.txt")
    assert list(positioned) == list(read_corpus(public_data / "corpora/weibo/dev.all.bmes"))


def test_chunks_lose_no_text(public_data):
    path = public_data / "formats" / "msra_chunk_slash.txt"
    expected = re.sub("/(o|nr|ns|nt) ", "", path.read_text("utf-8")).splitlines()
    assert [record.text for record in read_corpus(path)] == expected
