"""Train a general tagger on the cached states, score it on dev, and have it label the shards.

python pretraining/teacher.py train DATA CACHE
python pretraining/teacher.py label CACHE
"""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import typer
from states import SCALE, load_states, save
from texts import FINE, LABELS, NAMES, read_labelled, read_name_sets, read_open_gold
from torch import nn
from tqdm import tqdm

from spacy_cn_lattice.crf.chain import Potentials
from spacy_cn_lattice.crf.scheme import count_tags, make_tags, transition_penalties
from spacy_cn_lattice.crf.search import search_paths
from spacy_cn_lattice.training.pretraining.lessons import TextLesson
from spacy_cn_lattice.types import ANY_ROLE, Counts, Mention, Record

N_TAGS = count_tags(len(FINE))
N_COMPONENTS = 256
_WIDTH, _DILATIONS, _BATCH_SIZE = 256, (1, 2, 4, 1), 48

app = typer.Typer()


class Teacher(nn.Module):
    """Residual convolutions over BERT's frozen states, and a softmax over BMES tags."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.LazyLinear(_WIDTH), nn.Linear(_WIDTH, N_TAGS)
        self.blocks = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in _DILATIONS)

    @torch.autocast("cpu", torch.bfloat16)
    def forward(self, states: Sequence[np.ndarray]) -> torch.Tensor:
        """Return the log probabilities of all the characters' tags."""
        # Few sizes keep torch's kernels cached.
        n_chars = sum(map(len, states))
        states = [*states, np.zeros((-n_chars % 256, states[0].shape[1]), np.int8)]
        texts = torch.arange(len(states)).repeat_interleave(torch.tensor(list(map(len, states))))
        X = self.first(self._drop(torch.from_numpy(np.concatenate(states)).bfloat16() / SCALE))
        for block, dilation in zip(self.blocks, _DILATIONS, strict=True):
            H = nn.functional.layer_norm(X, [_WIDTH])
            taps = [H.roll(k, 0) * (texts.roll(k) == texts)[:, None] for k in (-dilation, dilation)]
            X = X + self._drop(block(torch.cat([H, *taps], dim=1)).relu())
        return self.last(nn.functional.layer_norm(X, [_WIDTH]))[:n_chars].float().log_softmax(dim=1)

    def _drop(self, X: torch.Tensor) -> torch.Tensor:
        """Rows draw their masks from a few, because drawing a bit for each number is slow."""
        if not self.training:
            return X
        masks = nn.functional.dropout(X.new_ones(256, X.shape[1]), 0.2)
        return X * masks[torch.randint(256, [len(X)])]

    @torch.no_grad()
    def predict(self, states: Sequence[np.ndarray]) -> np.ndarray:
        """Return probabilities."""
        self.eval()
        parts = [self(states[i : i + 16]) for i in range(0, len(states), 16)]
        return torch.cat(parts).exp().numpy()


def merge_tags(labels: Sequence[str]) -> np.ndarray:
    """Return a table that says, for each of the teacher's tags, which it is among fewer labels."""
    if list(labels) == list(FINE):
        return np.eye(N_TAGS, dtype=np.float32)
    tags = [
        1 + 4 * labels.index(parent) + place if parent in labels else 0
        for parent in FINE.values()
        for place in range(4)
    ]
    return np.eye(count_tags(len(labels)), dtype=np.float32)[[0, *tags]]


def allow_tags(record: Record, labels: Sequence[str]) -> np.ndarray:
    """A set's label may be any of its finer kinds, and its O any label that the set leaves out."""
    rows = np.array([(*m[:2], labels.index(m.label)) for m in record.mentions], int)
    tags = make_tags(len(record.text), rows.reshape(-1, 3), np.array(record.unknown).reshape(-1, 2))
    return (merge_tags(labels).T[tags] > 0) | (tags < 0)[:, None]


def decode(tags: np.ndarray, texts: Sequence[str], labels: Sequence[str]) -> list[Record]:
    """Find the likeliest mentions of some labels, from the probabilities of the teacher's tags."""
    offsets, scores = np.cumsum([0, *map(len, texts)]), np.log(tags @ merge_tags(labels) + 1e-4)
    potentials = Potentials(scores, transition_penalties(scores.shape[1]))
    best, _ = search_paths(potentials, np.full(offsets[-1], ANY_ROLE), offsets, 1.0, None)
    parts = np.split(best.rows, best.rows[:, 0].searchsorted(offsets[1:-1]))
    return [
        Record(text, [Mention(a - at, b - at, labels[k]) for a, b, k in rows.tolist()], [])
        for text, at, rows in zip(texts, offsets.tolist(), parts, strict=False)
    ]


def score_names(tags: np.ndarray, records: Sequence[Record]) -> str:
    predicted = decode(tags, [record.text for record in records], NAMES)
    found, gold = (
        {(i, m) for i, record in enumerate(side) for m in record.mentions}
        for side in (predicted, records)
    )
    counts = Counts(len(found & gold), len(found), len(gold))
    return f"P {100 * counts.p:.1f}, R {100 * counts.r:.1f}, F1 {100 * counts.f:.1f}"


def fit_basis(shard: Path) -> np.ndarray:
    """Project onto the main components, each scaled by its variance to the power -1/4."""
    states = np.concatenate(load_states(shard)[1]) / np.float32(SCALE)
    variances, axes = np.linalg.eigh(states.T @ states / len(states))
    variances, axes = variances[-N_COMPONENTS:], axes[:, -N_COMPONENTS:]
    return (axes * variances**-0.25 / np.sqrt(np.sqrt(variances).mean())).astype(np.float32)


def load_teacher(cache: Path) -> Teacher:
    teacher, saved = Teacher(), np.load(cache / "teacher.npz")
    teacher.load_state_dict({key: torch.from_numpy(array) for key, array in saved.items()})
    return teacher


@app.command()
def train(data: Path, cache: Path, n_epochs: int = 8) -> None:
    """Each epoch reads all of the labelled sets and of UNER, and a quarter of AISHELL-NER."""
    random.seed(0)
    torch.manual_seed(0)
    sets = {name: (records, NAMES) for name, records in read_open_gold(data).items()}
    sets["labelled"] = list(read_labelled(data, "train")), LABELS
    sets["fine"] = list(read_labelled(data, "fine")), list(FINE)
    epochs: list[list] = [[] for _ in range(n_epochs)]
    for name, (records, labels) in sets.items():
        masks = [allow_tags(record, labels) for record in records]
        items = list(zip(load_states(cache / f"gold_{name}.npz")[1], masks, strict=True))
        for number, epoch in enumerate(epochs):
            epoch += items[number % 4 :: 4] if name.startswith("aishell") else items
    items = [item for epoch in epochs for item in random.sample(epoch, len(epoch))]
    starts, teacher = range(0, len(items), _BATCH_SIZE), Teacher()
    teacher([items[0][0]])
    optimizer = torch.optim.AdamW(teacher.parameters(), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.002, len(starts), pct_start=0.1)
    for start in tqdm(starts, unit="step", mininterval=30):
        states, masks = zip(*items[start : start + _BATCH_SIZE], strict=True)
        scores = teacher(states).masked_fill(torch.from_numpy(~np.concatenate(masks)), -1e4)
        optimizer.zero_grad()
        (-scores.logsumexp(dim=1).mean()).backward()
        optimizer.step()
        schedule.step()
    save(cache / "teacher.npz", **teacher.state_dict())
    for name, records in read_name_sets(data, "dev").items():
        tags = teacher.predict(load_states(cache / f"gold_{name}_dev.npz")[1])
        print(f"{name}: {score_names(tags, records)}")


@app.command()
def label(cache: Path) -> None:
    """Make a lesson of each shard, unless it has one that is newer than the teacher."""
    if not (cache / "basis.npz").exists():
        save(cache / "basis.npz", basis=fit_basis(cache / "shard_0000.npz"))
    teacher, taught = load_teacher(cache), (cache / "teacher.npz").stat().st_mtime
    basis = torch.from_numpy(np.load(cache / "basis.npz")["basis"] / SCALE).bfloat16()
    for shard in tqdm(sorted(cache.glob("shard_*.npz")), unit="shard", mininterval=30):
        path = shard.with_name(shard.name.replace("shard", "lesson"))
        if not path.exists() or path.stat().st_mtime < taught:
            texts, states = load_states(shard)
            parts = torch.from_numpy(np.concatenate(states)).split(1024)
            reduced = torch.cat([part.bfloat16() @ basis for part in parts]).float().numpy()
            TextLesson.quantize(texts, reduced, teacher.predict(states)).write(path)


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    app()
