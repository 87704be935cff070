"""The sentences with thirty kinds that the encoders and the ready pipelines learn from."""

import random
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path

import forms
import srsly
from fitting import mix, repeat
from forms.noise import add_noise
from name_lists import read_well_known
from schemes import BODIES
from texts import read_labelled, read_written
from thinc.api import fix_random_seed

from spacy_cn_lattice.types import Mention, Record

# These sentences of thirty.jsonl are kept back, to calibrate on.
_N_SPARE = 600
_NOISY_SHARE = 0.1
RANDOM = random.Random(0)


def prepare() -> None:
    fix_random_seed(0)
    warnings.filterwarnings("ignore", ".* It is left unknown")


def save_records(path: Path, records: Iterable[Record]) -> None:
    srsly.write_msgpack(scratch := path.with_suffix(".part"), [record[:3] for record in records])
    scratch.replace(path)


def load_records(path: Path) -> list[Record]:
    return [
        Record(text, [Mention(*row) for row in rows], list(map(tuple, unknown)))
        for text, rows, unknown in srsly.read_msgpack(path)
    ]


def read_thirty(data: Path) -> list[Record]:
    return list(read_labelled(data, "thirty"))[_N_SPARE:] + 2 * read_written("thirty")


def read_spare(data: Path) -> list[Record]:
    return list(islice(read_labelled(data, "thirty"), _N_SPARE))


def generate(contexts: list[Record]) -> Iterator[Record]:
    return forms.make_records(contexts, read_well_known(), RANDOM)


def roughen(records: Iterator[Record]) -> Iterator[Record]:
    return (add_noise(r, RANDOM) if random.random() < _NOISY_SHARE else r for r in records)


def find_everyday(records: Iterable[Record]) -> Iterator[Record]:
    """Draw texts in which a well-known name is an ordinary word, as 联想 can be, name by name."""
    kinds, by_name = read_well_known(), defaultdict(list)
    proper = ("PER", *BODIES, "SITE", "PRODUCT", "GAME", "WORK", "SHOW")
    names = {name for kind in proper for name in kinds[kind] if not name.isascii()}
    for record in records:
        edges = [0, *(edge for m in record.mentions for edge in m[:2]), len(record.text)]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            plain = record.text[start:end]
            for name in sorted(
                {plain[i : i + n] for n in (2, 3) for i in range(len(plain))} & names
            ):
                by_name[name].append(record)
    # A name that is seldom outside a mention was more likely missed.
    groups = [own for name, own in by_name.items() if len(own) >= 3 and len(name) > 1]
    return (RANDOM.choice(RANDOM.choice(groups)) for _ in count())


def mix_all(cache: Path) -> Iterator[Record]:
    """Draw on the raw text as the teacher labelled it, on the gold, and on generated sentences."""
    gold, raw = (load_records(cache / f"{part}.msgpack") for part in ("gold", "raw"))
    real = [(repeat(raw), 0.37), (find_everyday(raw), 0.08), (repeat(gold), 0.35)]
    return mix([*real, (generate(gold + raw[:30_000]), 0.2)])
