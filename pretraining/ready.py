"""Make the ready pipelines from the shipped encoders and names. Each step keeps its result.

python pretraining/ready.py teacher DATA CACHE
python pretraining/ready.py label DATA CACHE
python pretraining/ready.py train DATA CACHE fine|general|ontonotes|personal
python pretraining/ready.py ship DATA CACHE fine|general|ontonotes|personal
"""

import random
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import forms
import numpy as np
import profiles
import spacy
import srsly
import typer
from fitting import fit, mix, repeat, start, take_labels
from forms.noise import add_noise
from gold import NER, complete, read_gold
from name_lists import read_well_known
from schemes import relabel
from spacy.language import Language
from texts import mix_sources, read_labelled, read_source
from thinc.api import fix_random_seed
from tqdm import tqdm

from spacy_cn_lattice import __version__, make_example
from spacy_cn_lattice.layers.ops import get_weights, set_weights
from spacy_cn_lattice.layers.pretrained.encoder import WEIGHTS
from spacy_cn_lattice.pipeline.ready import write_ready
from spacy_cn_lattice.training.step import drop_unlearnable
from spacy_cn_lattice.types import Mention, Record

Streams = list[tuple[Iterator[Record], float]]
FINDS = {
    "general": "people, places, organisations, dates, times, money and percentages",
    "fine": "thirty kinds of name, number and thing",
    "ontonotes": "the eighteen labels of OntoNotes",
    "personal": "names, addresses, telephone numbers and other personal details",
}
# These sentences of thirty.jsonl are kept back, to calibrate on.
_N_SPARE = 600
_NOISY_SHARE = 0.1
_RANDOM = random.Random(0)

app = typer.Typer()


def save_records(path: Path, records: Iterable[Record]) -> None:
    srsly.write_msgpack(scratch := path.with_suffix(".part"), [record[:3] for record in records])
    scratch.replace(path)


def load_records(path: Path) -> list[Record]:
    return [
        Record(text, [Mention(*row) for row in rows], list(map(tuple, unknown)))
        for text, rows, unknown in srsly.read_msgpack(path)
    ]


def read_thirty(data: Path) -> list[Record]:
    return list(read_labelled(data, "thirty"))[_N_SPARE:]


def complete_gold(data: Path, cache: Path, teacher: Language) -> list[Record]:
    """Return all the labelled sentences with the thirty kinds, each set as often as it is read."""
    records = 2 * read_thirty(data)
    for gold in tqdm(read_gold(data).values(), unit="set"):
        size = round(gold.weight * len(gold.records))
        drawn = random.sample(gold.records, min(size, len(gold.records)))
        records += islice(repeat(list(complete(gold._replace(records=drawn), teacher))), size)
    save_records(cache / "gold.msgpack", records)
    return records


def generate(contexts: list[Record]) -> Iterator[Record]:
    return forms.make_records(contexts, read_well_known(), _RANDOM)


def roughen(records: Iterator[Record]) -> Iterator[Record]:
    return (add_noise(r, _RANDOM) if random.random() < _NOISY_SHARE else r for r in records)


@app.callback()
def prepare() -> None:
    fix_random_seed(0)
    warnings.filterwarnings("ignore", ".* It is left unknown")


@app.command()
def teacher(data: Path, cache: Path, millions: float = 7.0) -> None:
    """Train `large` on the sentences that have all thirty kinds, and then on every set."""
    thirty = read_thirty(data)
    if not (cache / "first").exists():
        every = [Record(r.text, [], []) for gold in read_gold(data).values() for r in gold.records]
        nlp = start("accurate", thirty + random.sample(every, 25_000), min_count=4)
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


def mix_lessons(data: Path, gold: list[Record], raw: list[Record], name: str) -> Iterator[Record]:
    streams: Streams = [(repeat(raw), 0.5), (repeat(gold), 0.25)]
    streams.append((generate(gold + raw[:30_000]), 0.25))
    records = (relabel(record, name) for record in mix(streams))
    if name == "personal":
        contexts = [relabel(record, name) for record in raw[:30_000]]
        divisions = list(read_source(data, "divisions").values())
        invented = profiles.make_records([r for r in contexts if not r.unknown], divisions, _RANDOM)
        records = mix([(records, 0.45), (invented, 0.55)])
    return roughen(records)


@app.command()
def train(data: Path, cache: Path, name: str, millions: float = 8.0, rate: float = 0.003) -> None:
    """`fine` starts from `small`, and the others from `fine`."""
    gold, raw = (load_records(cache / f"{part}.msgpack") for part in ("gold", "raw"))
    records = mix_lessons(data, gold, raw, name)
    if name == "fine":
        nlp = start("default", list(islice(records, 40_000)), min_count=20)
    else:
        take_labels(nlp := spacy.load(cache / "fine"), name)
    fit(nlp, records, millions, rate=rate, dropout=0.03)
    nlp.to_disk(cache / name)


def shorten(weights: np.ndarray) -> np.ndarray:
    """Round to a power of two near 3% of the usual weight, so that the file compresses."""
    step = 2.0 ** np.floor(np.log2(np.sqrt(np.square(weights).mean()) / 24 + 1e-9))
    return np.rint(weights / step) * step + 0.0


@app.command()
def ship(data: Path, cache: Path, name: str, folder: Path = WEIGHTS) -> None:
    """Calibrate on real and generated sentences that were never trained on, and write the file."""
    nlp = spacy.load(cache / name)
    ner = nlp.get_pipe(NER)
    for layer in ner.model.walk():
        for key in layer.param_names:
            if get_weights(layer, key).size > 20_000:
                set_weights(layer, key, shorten(get_weights(layer, key)))
    spare = list(read_labelled(data, "thirty"))[:_N_SPARE]
    records = [relabel(record, name) for record in (*spare, *islice(generate(spare), 200))]
    ner.calibrate(make_example(nlp, *r[:2], unknown=r.unknown) for r in drop_unlearnable(records))
    nlp.meta.update(
        name=f"cn_lattice_{name}",
        version=__version__,
        description=f"Chinese named entity recognition for {FINDS[name]}, from spacy-cn-lattice.",
        license="CC-BY-SA-4.0",
    )
    write_ready(nlp, folder / f"{name}.pipeline")


if __name__ == "__main__":
    app()
