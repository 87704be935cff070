"""Cache BERT's states for the labelled sets and for the mix of raw text. A rerun resumes.

python pretraining/states.py DATA CACHE
"""

import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import typer
from texts import mix_sources, read_labelled, read_open_gold, read_uner
from tqdm import tqdm

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.textio.files import replacing
from spacy_cn_lattice.types import Mention, Record

SHARD_SIZE = 100_000
# A cached state is standardised, and stored in int8 as this many steps for each deviation.
SCALE = 24
_AS_NAME = {
    **{"PER": "PER", "PER.NAM": "PER", "name": "PER"},
    **dict.fromkeys(["LOC", "LOC.NAM", "GPE.NAM", "address", "scene"], "LOC"),
    **dict.fromkeys(["ORG", "ORG.NAM", "company", "government", "organization"], "ORG"),
}


def read_dev_sets(data: Path) -> dict[str, list[Record]]:
    """These only score the teacher, so their labels are mapped to PER, LOC and ORG."""
    corpora = data / "corpora"
    with TemporaryDirectory() as folder, zipfile.ZipFile(corpora / "msra/MSRA.zip") as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("msra_train_bio"))
        msra = list(read_corpus(archive.extract(name, folder)))[-3000:]
    sets = {
        "msra_dev": msra,
        "weibo_dev": read_corpus(corpora / "weibo/dev.all.bmes"),
        "cluener_dev": list(read_corpus(corpora / "cluener/train.json"))[-1000:],
        "uner_dev": read_uner(data, "dev"),
    }
    return {name: [_keep_names(record) for record in records] for name, records in sets.items()}


def _keep_names(record: Record) -> Record:
    kept = [Mention(*m[:2], _AS_NAME[m.label]) for m in record.mentions if m.label in _AS_NAME]
    return record._replace(mentions=kept)


def load_states(path: Path) -> tuple[list[str], list[np.ndarray]]:
    """Return the texts of a cached file, and an int8 array for each."""
    with np.load(path) as file:
        texts = bytes(file["text"]).decode().split("\n")
        return texts, np.split(file["states"], np.cumsum([len(text) for text in texts])[:-1])


def save(path: Path, **arrays: object) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def main(data: Path, cache: Path, max_shards: int | None = None) -> None:
    from bert import Bert

    pieces = mix_sources(data)
    bert = Bert([piece for _, piece in pieces[:150]])
    if not (cache / "stats.npz").exists():
        save(cache / "stats.npz", mean=bert.exact.mean(0), std=bert.exact.std(0))
    mean, std = np.load(cache / "stats.npz").values()

    def write(name: str, texts: Sequence[str], **more: Iterable) -> None:
        if not (path := cache / f"{name}.npz").exists():
            parts = [text[i : i + 510] for text in texts for i in range(0, len(text), 510)]
            states = np.rint((bert(parts) - mean) * (SCALE / std)).clip(-127, 127).astype(np.int8)
            save(
                path, text=np.frombuffer("\n".join(texts).encode(), np.uint8), states=states, **more
            )

    labelled = {"labelled": list(read_labelled(data, "train"))}
    for name, records in (labelled | read_open_gold(data) | read_dev_sets(data)).items():
        write(f"gold_{name}", [record.text for record in records])
    numbers = np.cumsum([len(piece) for _, piece in pieces]) // SHARD_SIZE
    for number in tqdm(range(numbers[-1] + 1)[:max_shards], unit="shard"):
        sources, texts = zip(
            *pieces[slice(*numbers.searchsorted([number, number + 1]))], strict=True
        )
        write(f"shard_{number:04}", texts, sources=sources)


if __name__ == "__main__":
    typer.run(main)
