"""Cache BERT's states for the labelled sets and for the mix of raw text. A rerun resumes.

python pretraining/states.py DATA CACHE
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import typer
from texts import mix_sources, read_labelled, read_name_sets, read_open_gold
from tqdm import tqdm

from spacy_cn_lattice.textio.files import replacing
from spacy_cn_lattice.training.pretraining.bert import BertReader
from spacy_cn_lattice.training.pretraining.lessons import LESSON_SIZE

# A cached state is standardised, and stored in int8 as this many steps for each deviation.
SCALE = 24


def load_states(path: Path) -> tuple[list[str], list[np.ndarray]]:
    """Return the texts of a cached file, and an int8 array for each."""
    with np.load(path) as file:
        texts = bytes(file["text"]).decode().split("\n")
        return texts, np.split(file["states"], np.cumsum([len(text) for text in texts])[:-1])


def save(path: Path, **arrays: object) -> None:
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def main(data: Path, cache: Path, n_shards: int = 151) -> None:
    pieces, bert = mix_sources(data), BertReader()
    if not (cache / "stats.npz").exists():
        sample = bert([piece for _, piece in pieces[:150]])
        save(cache / "stats.npz", mean=sample.mean(0), std=sample.std(0))
    mean, std = np.load(cache / "stats.npz").values()

    def write(name: str, texts: Sequence[str], **more: Iterable) -> None:
        if not (path := cache / f"{name}.npz").exists():
            parts = [text[i : i + 510] for text in texts for i in range(0, len(text), 510)]
            states = np.rint((bert(parts) - mean) * (SCALE / std)).clip(-127, 127).astype(np.int8)
            save(
                path, text=np.frombuffer("\n".join(texts).encode(), np.uint8), states=states, **more
            )

    labelled = {
        "labelled": list(read_labelled(data, "train")),
        "fine": list(read_labelled(data, "fine")),
    }
    dev = {f"{name}_dev": records for name, records in read_name_sets(data, "dev").items()}
    for name, records in (labelled | read_open_gold(data) | dev).items():
        write(f"gold_{name}", [record.text for record in records])
    numbers = np.cumsum([len(piece) for _, piece in pieces]) // LESSON_SIZE
    for number in tqdm(range(numbers[-1] + 1)[:n_shards], unit="shard"):
        sources, texts = zip(
            *pieces[slice(*numbers.searchsorted([number, number + 1]))], strict=True
        )
        write(f"shard_{number:04}", texts, sources=sources)


if __name__ == "__main__":
    typer.run(main)
