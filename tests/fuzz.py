"""Fuzz a parser with atheris. Every input must end in a result or an InputError, and soon.

    pip install atheris
    python tests/fuzz.py columns -max_total_time=20

The parsers are the keys of PARSERS, and other arguments go to libFuzzer. It saves an input that
fails as crash-* or timeout-*; give that file's path to run it again. Keep each as a test.
"""

import json
import random
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import atheris

with atheris.instrument_imports(include=["spacy_cn_lattice"]):
    from spacy_cn_lattice.corpus import read_corpus
    from spacy_cn_lattice.documents.values import read_value
    from spacy_cn_lattice.errors import InputError
    from spacy_cn_lattice.lexicon.wordlists import read_word_list
    from spacy_cn_lattice.logic.rules import format_rules, parse_rules
    from spacy_cn_lattice.textio.jsonlines import read_values
    from spacy_cn_lattice.textio.texts import Reader

ROOT = Path(__file__).parent.parent
LIMITS = [
    "-max_len=2048",
    "-len_control=0",
    "-timeout=5",
    "-rss_limit_mb=2048",
    "-max_total_time=20",
]
# Changing single bytes seldom makes these.
WORDS = """" "" , ; | \ufeff \2 [ ] { } [] {} null true -1 0 1e9 1.5 99999999999999999999
"text": "label": "start": "end": "span": "id": "data": "tokens": "tags": "unknown": "result":
"annotations": "value": "ents": [0,1] "0;1" B- I- E- S- O [@ #X*] <X> </X> {{X: }} /nr ]nt |||
北 😀 𠮷 ² ① ٣ 零 十 两 万 亿 点 半 分 年 月 日 元 角 % 百分之 下午 name label aliases => & !"""
KEYS = [word[1:-2] for word in WORDS.split() if word.endswith('":')]
ODD = f'[null, true, -1, 0, 2, 1.5, 1e999, {10**20}, "", " ", "0;1", "北", "O", [], {{}}, [0, 1]]'
WORD_LISTS = [
    "云梨 5 nz\n青禾 n 2 nz 1\n",
    "name,label,aliases,id\n青禾,ORG,青|禾,7\n",
    "青禾\tqing he\t2\n",
]
VALUES = [
    "二〇一五年八月十八日",
    "民國104年8月",
    "下午两点半",
    "2024-03-18 14:30",
    "2.66亿元",
    "7元5角",
]
VALUES += ["HK$1,200", "人民币壹佰贰拾万元", "百分之三点二", "万分之五", "三成", "2个百分点"]
TEXTS = [
    'id,text\n1,"甲\n乙"\n',
    '{"text": "甲", "n": 1.50}\n',
    '[\n{"text": "甲"}, "乙"]',
    "甲\n乙\n",
]


def fuzz_corpus(path: Path) -> None:
    for record in read_corpus(path):
        for start, end, label in record.spans:
            assert 0 <= start < end <= len(record.text) and label
            assert record.text[start:end] == record.text[start:end].strip()
        assert all(0 <= start < end <= len(record.text) for start, end in record.unknown)


def fuzz_word_list(path: Path) -> None:
    for entry in read_word_list(path).entries:
        assert entry.word and entry.word == entry.word.strip()


def fuzz_rules(path: Path) -> None:
    rules = parse_rules(path.read_text("utf-8", "ignore"), "rules")
    assert len(parse_rules(format_rules(rules), "rules")) == len(rules)


def fuzz_values(path: Path) -> None:
    text = path.read_text("utf-8", "ignore")
    for label in ("DATE", "TIME", "MONEY", "PERCENT") if text else ():
        assert read_value(text, 0, len(text), label)[0].isascii()


def fuzz_texts(path: Path) -> None:
    for options in ({}, {"whole": True}, {"format": "table"}):
        with suppress(InputError):
            for portion in Reader(**options).read(path):
                assert all(isinstance(record["text"], str) for record in portion.records)


def mutate_json(data: bytes, max_size: int, seed: int) -> bytes:
    """Mostly keep the syntax, and change a value or a key, so that the roles are what is tried."""
    rng, rows = random.Random(seed), []
    with suppress(InputError):
        rows = [
            row for _, row in read_values(enumerate(data.decode("utf-8", "ignore").split("\n")), "")
        ]
    if not rows or rng.random() < 0.2:
        return atheris.Mutate(data, max_size)

    def list_places(value: Any) -> list[tuple[Any, Any]]:
        keys = (
            range(len(value))
            if isinstance(value, list)
            else value
            if isinstance(value, dict)
            else ()
        )
        return [place for key in keys for place in [(value, key), *list_places(value[key])]]

    (holder, key), (other, name) = rng.choices(list_places(rows := rows[:3]), k=2)
    if isinstance(holder, dict) and rng.random() < 0.4:
        key, other, name = rng.choice([str(name), *KEYS]), {0: holder.pop(key)}, 0
    value = json.loads(json.dumps(other[name]))
    holder[key] = rng.choice(
        [value, value, [value], {rng.choice(KEYS): value}, *json.loads(ODD)[seed % 3 :: 3]]
    )
    return "\n".join(json.dumps(row, ensure_ascii=False) for row in rows).encode(
        "utf-8", "backslashreplace"
    )[:max_size]


def load(*patterns: str) -> list[str]:
    paths = (path for pattern in patterns for path in sorted(ROOT.glob(pattern)))
    return [path.read_bytes().decode("utf-8", "ignore") for path in paths]


CASES = "tests/data/cases/good/"
PARSERS: dict[str, tuple[Callable[[Path], None], list[str]]] = {
    "columns": (fuzz_corpus, load(*(CASES + p for p in ("*.bmes", "*.conll", "*sv", "bi*.txt")))),
    "inline": (
        fuzz_corpus,
        [
            *load(*(CASES + p for p in ("*brace*", "xml*", "yedda*"))),
            "江/nr [中央/n 台/n]nt 在/o\n",
        ],
    ),
    "json": (fuzz_corpus, load(CASES + "*.json*", "tests/data/doccano/export.jsonl")),
    "word-lists": (fuzz_word_list, WORD_LISTS),
    "rules": (fuzz_rules, load("spacy_cn_lattice/logic/*.rules")),
    "values": (fuzz_values, VALUES),
    "texts": (fuzz_texts, TEXTS),
}


def main(name: str, *arguments: str) -> None:
    parse, seeds = PARSERS[name]
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as scratch:
        path, corpus, words = (Path(scratch, part) for part in ("input/a.txt", "seeds", "words"))
        for folder in (path.parent, corpus):
            folder.mkdir()
        for i, seed in enumerate(seeds):
            (corpus / str(i)).write_bytes(seed.encode())
        escaped = (
            "".join(map("\\x{:02x}".format, word.encode()))
            for word in [*WORDS.split(), "\t", "\r\n", " "]
        )
        words.write_text("".join(f'"{word}"\n' for word in escaped))

        def run(data: bytes) -> None:
            path.unlink(missing_ok=True)  # Overwriting would wait for the disk.
            # Most changes break a character in two, and would only try the decoder.
            path.write_bytes(data.decode("utf-8", "ignore").encode())
            with suppress(InputError):
                parse(path)

        is_replay = any(not argument.startswith("-") for argument in arguments)
        mutator = {"custom_mutator": mutate_json} if name == "json" else {}
        sources = [] if is_replay else [str(corpus)]
        atheris.Setup([name, *LIMITS, f"-dict={words}", *arguments, *sources], run, **mutator)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
