"""Teach the encoders of student.py the typed names and the thirty kinds. Each step is kept.

python pretraining/kinds.py teacher DATA CACHE
python pretraining/kinds.py label DATA CACHE
python pretraining/kinds.py lessons CACHE
python pretraining/kinds.py encoder CACHE small|large
"""

import random
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import spacy
import typer
from fitting import fit, mix, repeat, start
from gold import NER, complete, read_gold
from schemes import THIRTY
from sources import generate, load_records, mix_all, prepare, read_thirty, roughen, save_records
from spacy.language import Language
from texts import FINE, mix_sources
from tqdm import tqdm

from spacy_cn_lattice.crf.scheme import count_tags, make_tags
from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.layers.pretrained.encoder import (
    WEIGHTS,
    read_encoder,
    read_names,
    write_encoder,
)
from spacy_cn_lattice.layers.pretrained.graft import graft
from spacy_cn_lattice.layers.pretrained.guesses import Guesser
from spacy_cn_lattice.layers.tagger import get_lexicon
from spacy_cn_lattice.textio.batches import batch_by_size
from spacy_cn_lattice.training.pretraining.lessons import LESSON_SIZE, TextLesson, read_lesson_texts
from spacy_cn_lattice.types import Record

# The kind of the first teacher's that each new one starts from.
_LIKE = {"LAW": "WORK", "NORP": "PEOPLE", "LANGUAGE": "PEOPLE"}
_LIKE |= dict.fromkeys(["QUANTITY", "CARDINAL", "ORDINAL"], "MONEY")

app = typer.Typer(callback=prepare)


def complete_gold(data: Path, cache: Path, teacher: Language) -> list[Record]:
    """Return all the labelled sentences with the thirty kinds, each set as often as it is read."""
    records = 2 * read_thirty(data)
    for gold in tqdm(read_gold(data).values(), unit="set"):
        size = round(gold.weight * len(gold.records))
        drawn = random.sample(gold.records, min(size, len(gold.records)))
        records += islice(repeat(list(complete(gold._replace(records=drawn), teacher))), size)
    save_records(cache / "gold.msgpack", records)
    return records


@app.command()
def teacher(data: Path, cache: Path, millions: float = 9.0) -> None:
    """Train `large` on the sentences that have all thirty kinds, and then on every set."""
    thirty = read_thirty(data)
    if not (cache / "first").exists():
        every = [Record(r.text, [], []) for gold in read_gold(data).values() for r in gold.records]
        texts = thirty + random.sample(every, 25_000)
        nlp = start("accurate", str(cache / "large.encoder"), texts, min_count=4)
        records = mix([(repeat(thirty), 0.8), (generate(thirty), 0.2)])
        fit(nlp, records, 1.2, rate=0.0015, dropout=0.1)
        complete_gold(data, cache, nlp)
        nlp.to_disk(cache / "first")
    nlp, gold = spacy.load(cache / "first"), load_records(cache / "gold.msgpack")
    records = roughen(mix([(repeat(gold), 0.78), (generate(gold), 0.22)]))
    fit(nlp, records, millions, rate=0.002, dropout=0.1)
    nlp.to_disk(cache / "teacher")


@app.command()
def label(data: Path, cache: Path) -> None:
    """Have the teacher complete the gold again, and label the raw text."""
    nlp, texts = spacy.load(cache / "teacher"), [piece for _, piece in mix_sources(data)]
    complete_gold(data, cache, nlp)
    found = nlp.get_pipe(NER).find_mentions(tqdm(texts, unit="text", mininterval=30))
    records = (
        Record(text, [m.mention for m in own], []) for text, own in zip(texts, found, strict=True)
    )
    save_records(cache / "raw.msgpack", records)


@app.command()
def lessons(cache: Path, n_lessons: int = 70) -> None:
    """Write the tags of each text, and `large`'s estimate of BERT's states."""
    guess, n_tags = Guesser(read_encoder(cache / "large.encoder")), count_tags(len(THIRTY))
    records = (r for r in roughen(mix_all(cache)) if r.text and not (r.unknown or "\n" in r.text))
    parts = islice(batch_by_size(records, lambda record: len(record.text), LESSON_SIZE), n_lessons)
    for number, part in enumerate(tqdm(parts, total=n_lessons, unit="lesson", mininterval=30)):
        if (path := cache / f"kinds_{number:04}.npz").exists():
            continue
        texts, states, tags = [record.text for record in part], [], []
        for batch in map(join_texts, batch_by_size(texts, len, 2000)):
            states.append(guess(batch.codes, batch.text_offsets).states)
        for text, mentions, *_ in part:
            rows = np.array([(*m[:2], THIRTY.index(m.label)) for m in mentions], int).reshape(-1, 3)
            tags.append(make_tags(len(text), rows, rows[:0, :2]))
        one_hot = np.eye(n_tags, dtype=np.float32)[np.concatenate(tags)]
        TextLesson.quantize(texts, np.concatenate(states), one_hot).write(path)


@app.command()
def encoder(cache: Path, size: str, n_passes: float = 1.0, folder: Path = WEIGHTS) -> None:
    """Go on from the encoder of that size in the cache."""
    import torch

    from spacy_cn_lattice.training.pretraining.student import Course, Student, read_input

    torch.set_flush_denormal(True)
    first, paths = read_encoder(cache / f"{size}.encoder"), sorted(cache.glob("kinds_*.npz"))
    shape, lexicon = first.shape._replace(name_width=32), get_lexicon(first.chars)
    texts = [text for path in paths for text in read_lesson_texts(path)]
    chars = shape.build(min_counts=(5, 15, 10))
    chars.initialize(X=read_input(replace(lexicon, **read_names()), texts))
    graft(chars, first.chars)
    kinds = [list(FINE).index(_LIKE.get(kind, kind)) for kind in THIRTY]
    columns = [0, *(1 + 4 * kind + place for kind in kinds for place in range(4))]
    heads = first.heads | {name: first.heads[name][..., columns] for name in ("tags_W", "tags_b")}
    course = Course(n_passes, rate=0.002, table_rate=0.05, batch_size=5000)
    student = Student(shape, chars, heads, course)
    student.study(paths)
    write_encoder(student.graduate(), folder / f"{size}.encoder")


if __name__ == "__main__":
    app()
