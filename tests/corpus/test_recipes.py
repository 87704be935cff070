import shutil
import zipfile

import pytest

from spacy_cn_lattice.cli.project.corpora import convert_corpus, find_sources
from spacy_cn_lattice.cli.project.layout import is_empty
from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.corpus.splits import SPLITS
from spacy_cn_lattice.errors import InputError


def numbered(numbers):
    return [{"text": f"第{n}句", "label": [[0, 1, "X"]]} for n in numbers]


@pytest.fixture
def run(tmp_path, capsys):
    """Convert a corpus, and return each split's texts and what was printed."""

    def run(name):
        convert_corpus(name, tmp_path / "assets" / name, tmp_path / "out")
        paths = [tmp_path / "out" / f"{split}.spacy" for split in SPLITS]
        splits = [() if is_empty(path) else read_corpus(path) for path in paths]
        return [[record.text for record in split] for split in splits], capsys.readouterr().out

    return run


@pytest.fixture
def save_zip(save):
    def save_zip(name, members):
        with zipfile.ZipFile(save(b"", name), "w") as archive:
            for member, content in members.items():
                archive.writestr(member, content)

    return save_zip


def test_own_folder_with_every_split(save, run, tmp_path):
    files = [
        save(numbered([1]), "assets/mine/Train-1.jsonl"),
        save("甲 S-X\n", "assets/mine/train-2.bmes"),
        save("乙 丙\n", "assets/mine/dev/sentences.txt"),
        save("B-X O\n", "assets/mine/dev/tags.txt"),
        save("[@丁#X*]", "assets/mine/testing.ann"),
    ]
    save(numbered([2]), "assets/mine/valid.jsonl")
    assert find_sources("mine", tmp_path / "assets" / "mine") == files
    splits, printed = run("mine")
    assert splits == [["第1句", "甲"], ["乙丙"], ["丁"]]
    assert "train: 2 texts, 2 entities (X 2)" in printed
    assert "valid.jsonl: the name starts with none of" in printed
    assert "Notice" not in printed


def test_missing_splits_come_off_train_whatever_its_order(save, run, tmp_path):
    save(numbered(range(120)), "assets/mine/train.jsonl")
    splits, printed = run("mine")
    assert list(map(len, splits)) == [101, 7, 12]
    assert len({text for split in splits for text in split}) == 120
    assert "dev and test are split off train, 10:1:1" in printed

    shutil.rmtree(tmp_path / "out")
    save(numbered(reversed(range(120))) * 2, "assets/mine/train.jsonl")
    assert list(map(set, run("mine")[0])) == list(map(set, splits))


def test_one_missing_split(save, run):
    save(numbered(range(55)), "assets/mine/train.jsonl")
    save(numbered([99]), "assets/mine/test.jsonl")
    splits, printed = run("mine")
    assert list(map(len, splits)) == [51, 4, 1]
    assert "dev is split off train" in printed


def test_a_few_short_texts_are_not_split_but_a_few_long_ones_are(save, run):
    save(numbered(range(20)), "assets/mine/train.jsonl")
    splits, printed = run("mine")
    assert list(map(len, splits)) == [20, 0, 0] and "will learn from them all" in printed
    spans = [[i, i + 1, "X"] for i in range(50)]
    save(
        [{"text": f"{'甲' * 50}{n}", "label": spans} for n in range(12)], "assets/mine/train.jsonl"
    )
    assert list(map(len, run("mine")[0])) == [10, 1, 1]


def test_a_failure_writes_nothing_and_keeps_earlier_output(save, run, tmp_path):
    save("甲 O\n乙\n", "assets/mine/train.jsonl")
    with pytest.raises(InputError, match=r"train\.jsonl"):
        run("mine")
    assert not (tmp_path / "out").exists()

    save(numbered(range(3)), "assets/mine/train.jsonl")
    run("mine")
    before = {path: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    save("甲 O\n乙\n", "assets/mine/test.bmes")
    with pytest.raises(InputError, match=r"test\.bmes, line 2"):
        run("mine")
    assert {path: path.read_bytes() for path in (tmp_path / "out").iterdir()} == before


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("resume", "needs train.char.bmes, .* `spacy project assets` to fetch"),
        ("msra", "needs MSRA.zip .* `spacy project assets --extra`"),
        ("Resum", "Did you mean 'resume'"),
        ("medcal", "Did you mean 'medical'"),
        ("medical", "has no file with train in its name"),
        ("zzz", "is not a folder. Put your own files in .*zzz"),
    ],
)
def test_missing_and_misspelt_corpora(save, tmp_path, name, expected):
    save("甲 O\n", "assets/medical/data.bmes")
    with pytest.raises(InputError, match=expected):
        find_sources(name, tmp_path / "assets" / name)


def test_msra_dev_is_the_end_of_train(save_zip, run):
    members = {"msra_train_bio": "甲\tO\n\n" + "乙\tO\n\n" * 3000, "msra_test_bio": "丙\tB-PER\n"}
    save_zip("assets/msra/MSRA.zip", members)
    assert run("msra")[0] == [["甲"], ["乙"] * 3000, ["丙"]]


def test_cluener_dev_is_the_end_of_train(save, run):
    save([{"text": text, "label": {}} for text in "甲" + "乙" * 1000], "assets/cluener/train.json")
    save([{"text": "丙", "label": {}}], "assets/cluener/dev.json")
    assert run("cluener")[0] == [["甲"], ["乙"] * 1000, ["丙"]]


def test_people_daily_has_a_doc_for_each_article_and_splits_by_date(save_zip, run):
    lines = zip([24, 24, 25, 26, 27], "甲乙丙丁戊", strict=True)
    text = "".join(f"199801{day}-01-001-001/m  {word}/ns  \r\n" for day, word in lines)
    save_zip("assets/people_daily/199801.zip", {"199801.txt": text.encode("gbk")})
    assert run("people_daily")[0] == [["甲\n乙"], ["丙", "丁"], ["戊"]]


def test_damaged_archives(save, save_zip, run):
    save("Not Found", "assets/msra/MSRA.zip")
    save_zip("assets/people_daily/199801.zip", {"other.txt": ""})
    for name in ("msra", "people_daily"):
        with pytest.raises(InputError, match=r"damaged.*fetch it again"):
            run(name)


def test_sample(repo, tmp_path, capsys):
    convert_corpus("sample", repo / "assets" / "sample", tmp_path)
    assert sorted(path.stem for path in tmp_path.iterdir()) == sorted(SPLITS)
    assert capsys.readouterr().out.splitlines()[-1] == "Problems: 0"
