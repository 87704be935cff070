import re
import subprocess
import sys
from collections import Counter
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.corpus import read_corpus, write_corpus
from spacy_cn_lattice.corpus.splits import find_splits, pair_with_train
from spacy_cn_lattice.corpus.stats import (
    Cut,
    describe_corpus,
    find_conflicts,
    find_in_lexicon,
    load_default_segmenter,
)
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.lexicon.dictionaries import find_in_package
from spacy_cn_lattice.lexicon.segmenter import load_jieba
from spacy_cn_lattice.reports.stats import find_stats_warnings
from spacy_cn_lattice.types import Mention, Record


def record(text, *mentions, unknown=()):
    return Record(text, [Mention(*mention) for mention in mentions], list(unknown))


BRIDGE = record("南京市长江大桥", (0, 3, "LOC"), (3, 7, "LOC"))
SPLITS = {
    "train": [BRIDGE, BRIDGE, record("他说：“好。”走吧！\n再见", unknown=[(0, 2)])],
    "dev": [BRIDGE, record("南京市和青禾", (0, 3, "ORG"), (4, 6, "ORG")), record("去南京市")],
    "test": [],
}


@pytest.fixture(scope="module")
def stats():
    def segment(clauses):
        return [["南京", "市长", "江", "大桥"] if c == BRIDGE.text else list(c) for c in clauses]

    trains = {"dev": "train", "test": "train"}
    return describe_corpus(SPLITS, trains=trains, find_known=lambda _: {"南京市"}, segment=segment)


def test_sizes_and_lengths(stats):
    train = stats.splits["train"]
    assert train.text_lengths == [7, 7, 13]
    assert train.sentence_lengths == [7, 7, 7, 3, 2]
    assert train.entity_lengths == [3, 4, 3, 4]
    assert (train.n_texts_without_entities, train.n_unknown_chars) == (1, 2)
    assert stats.splits["dev"].labels == {"LOC": 2, "ORG": 2}


def test_unseen_known_and_cut_entities(stats):
    dev = stats.splits["dev"]
    assert stats.splits["train"].unseen is None
    assert dev.unseen == {"青禾": 1}
    assert dev.in_lexicon == {"南京市": 2}
    assert list(dev.cut) == [
        Cut("南京市", ("南京", "市长")),
        Cut("长江大桥", ("市长", "江", "大桥")),
    ]


def test_shared_and_repeated_texts(stats):
    assert stats.splits["train"].shared == {"dev": 2, "test": 0}
    assert stats.splits["dev"].shared == {"train": 1, "test": 0}
    assert [split.n_repeated_texts for split in stats.splits.values()] == [1, 0, 0]


def test_conflicts_point_to_the_odd_one_out(stats):
    (conflict,), (omission,) = stats.conflicts, stats.omissions
    assert conflict == ("南京市", {"LOC": 3, "ORG": 1}, ("dev", 1, "南京市和青禾", 0))
    assert omission == ("南京市", {"LOC": 3, "ORG": 1, None: 1}, ("dev", 2, "去南京市", 1))
    assert [split.n_conflicting_names for split in stats.splits.values()] == [0, 1, 0]


def test_warnings(stats):
    assert find_stats_warnings(stats) == [
        "dev has labels that train lacks: ORG.",
        "dev shares 1 of its 3 texts with train, which flatters its scores.",
        "test has no texts.",
    ]


@given(st.text("甲乙", min_size=8, max_size=20), st.integers(0, 3), st.integers(2, 3))
def test_unlabelled_names_agree_with_a_plain_search(text, start, length):
    end = start + length
    name = text[start:end]
    _, omissions = find_conflicts({"a": [record(text, (start, end, "X"), unknown=[(7, 8)])]})
    gaps = [text[:start], text[end:7], text[8:]]
    expected = sum(len(re.findall(f"(?={name})", gap)) for gap in gaps)
    assert sum(omission.counts[None] for omission in omissions) == expected


def test_the_lexicon_is_read_as_the_model_reads_it():
    assert find_in_lexicon(["南京市", "長江大橋", "青禾研究院"]) == {"南京市", "長江大橋"}


def test_jieba_keeps_every_character_and_is_silent(capfd):
    clauses = [" ", "南京市长江大桥", "\r\n", "𠮷", "a+b", "\u3000"]
    words = load_default_segmenter()(clauses)
    assert list(map("".join, words)) == clauses
    assert words[1] == ["南京市", "长江大桥"]
    assert capfd.readouterr() == ("", "")


def test_the_cuts_are_those_of_jieba_on_whole_texts(sample):
    jieba, expected = load_jieba(find_in_package("jieba", "dict.txt").read_bytes()), Counter()
    records = [*sample["train"], Record("a+b，南京市长\r\n𠮷", [Mention(1, 6, "X")], [])]
    for record in records:
        words = list(jieba.cut(record.text))
        edges = list(accumulate(map(len, words), initial=0))
        for start, end, _ in record.spans:
            if not {start, end} <= set(edges):
                inside = [
                    w for w, at in zip(words, edges, strict=False) if start - len(w) < at < end
                ]
                expected[record.text[start:end], tuple(inside)] += 1
    stats = describe_corpus(
        {"dev": records}, trains={}, find_known=set, segment=load_default_segmenter()
    )
    assert len(expected) > 1
    assert stats.splits["dev"].cut == expected


def test_the_command_does_not_wait_for_spacy():
    code = "import sys, spacy_cn_lattice.cli.stats; sys.exit('spacy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def make_files(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_corpus([BRIDGE], folder / name)


def test_a_folder_of_train_dev_and_test_files_is_those_splits(tmp_path):
    make_files(tmp_path, "test.spacy", "Train1.bmes", "train2.jsonl", "dev/a.bio", "other.bmes")
    splits = find_splits([tmp_path])
    sizes = [(name, len(list(split.corpus))) for name, split in splits.items()]
    assert sizes == [("train", 2), ("dev", 1), ("test", 1)]
    assert "other.bmes" in splits["train"].corpus.report.describe_findings()
    assert pair_with_train(splits) == {"dev": "train", "test": "train"}


def test_any_other_path_is_one_split(tmp_path):
    make_files(tmp_path, "news/a.bmes", "news/b.bmes", "train.char.bmes", "extra.bmes")
    splits = find_splits([tmp_path / name for name in ("news", "train.char.bmes", "extra.bmes")])
    assert list(splits) == ["news", "train", "extra.bmes"]
    assert pair_with_train(splits) == {"news": "train", "extra.bmes": "train"}


def test_two_corpora_each_keep_their_own_training_set(tmp_path):
    make_files(tmp_path, "a/train.bmes", "a/dev.bmes", "b/train.bmes", "b/dev.bmes")
    assert pair_with_train(find_splits([tmp_path / "a", tmp_path / "b"])) == {
        str(tmp_path / name / "dev"): str(tmp_path / name / "train") for name in "ab"
    }


def run(*args):
    return CliRunner().invoke(app, ["stats", *map(str, args)], catch_exceptions=False)


def test_the_command_on_the_sample(repo, tmp_path):
    page = tmp_path / "new" / "stats.html"
    output = re.sub(" +", " ", run(repo / "assets/sample", "--html", page).output)
    assert "Characters 20,685 2,752 2,769" in output
    assert "LOC 458 (31.7%) 53 (29.4%) 61 (30.8%)" in output
    assert "Entities unseen in train - 69 (38.3%) 74 (37.4%)" in output
    assert page.read_text("utf-8").count("<svg") == 6


def test_bad_input_leaves_no_page(tmp_path):
    make_files(tmp_path, "train.bmes")
    (tmp_path / "dev.bmes").touch()
    with pytest.raises(InputError, match=r"dev\.bmes"):
        run(tmp_path, "--html", tmp_path / "stats.html")
    with pytest.raises(InputError, match="also an input"):
        run(tmp_path / "train.bmes", "--html", tmp_path / "train.bmes")
    assert not (tmp_path / "stats.html").exists()
    assert list(read_corpus(tmp_path / "train.bmes")) == [BRIDGE]


def test_the_command_on_resume(public_data):
    output = re.sub(" +", " ", run(public_data / "corpora/resume").output)
    assert "Texts 3,821 463 477" in output
    assert "Entities 13,436 1,497 1,630" in output
    assert "broken spans" in output
