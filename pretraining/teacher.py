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
from states import SCALE, load_states, read_dev_sets, save
from texts import LABELS, NAMES, read_labelled, read_open_gold
from torch import nn
from tqdm import tqdm

from spacy_cn_lattice.crf.loss import Potentials
from spacy_cn_lattice.crf.scheme import count_tags, make_tags, transition_penalties
from spacy_cn_lattice.crf.search import search_paths
from spacy_cn_lattice.types import ANY_ROLE, Counts, Record

N_TAGS = count_tags(len(LABELS))
_WIDTH, _DILATIONS, _BATCH_SIZE = 192, (1, 2, 4, 1), 32

app = typer.Typer()


class Teacher(nn.Module):
    """Residual convolutions over BERT's frozen states, and a softmax over BMES tags."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.last = nn.LazyLinear(_WIDTH), nn.Linear(_WIDTH, N_TAGS)
        self.blocks = nn.ModuleList(nn.Linear(3 * _WIDTH, _WIDTH) for _ in _DILATIONS)
        self.drop = nn.Dropout(0.15)

    def forward(self, states: Sequence[np.ndarray]) -> torch.Tensor:
        """Return the log probabilities of all the characters' tags."""
        texts = torch.arange(len(states)).repeat_interleave(torch.tensor(list(map(len, states))))
        X = self.first(self.drop(torch.from_numpy(np.concatenate(states)) / SCALE))
        for block, dilation in zip(self.blocks, _DILATIONS, strict=True):
            H = nn.functional.rms_norm(X, [_WIDTH])
            taps = [H.roll(k, 0) * (texts.roll(k) == texts)[:, None] for k in (-dilation, dilation)]
            X = X + self.drop(block(torch.cat([H, *taps], dim=1)).relu())
        return self.last(nn.functional.rms_norm(X, [_WIDTH])).log_softmax(dim=1)

    @torch.no_grad()
    def predict(self, states: Sequence[np.ndarray]) -> np.ndarray:
        self.eval()
        return torch.cat([self(states[i : i + 16]) for i in range(0, len(states), 16)]).numpy()


def allow_tags(record: Record, labels: Sequence[str]) -> np.ndarray:
    """Where a set marks only some labels, its O may be any of the others."""
    rows = np.array([(*m[:2], LABELS.index(m.label)) for m in record.mentions], int)
    tags = make_tags(len(record.text), rows.reshape(-1, 3), np.array(record.unknown).reshape(-1, 2))
    allowed = (tags[:, None] == np.arange(N_TAGS)) | (tags < 0)[:, None]
    allowed[tags == 0, 1:] = np.repeat([label not in labels for label in LABELS], 4)
    return allowed


def score_names(teacher: Teacher, states: Sequence[np.ndarray], records: list[Record]) -> Counts:
    offsets = np.cumsum([0, *map(len, states)])
    potentials = Potentials(teacher.predict(states), transition_penalties(N_TAGS))
    best, _ = search_paths(potentials, np.full(offsets[-1], ANY_ROLE), offsets, 1.0, None)
    found = {(a, b, LABELS[k]) for a, b, k in best.rows.tolist() if LABELS[k] in NAMES}
    starts = zip(offsets.tolist(), records, strict=False)
    gold = {(at + m.start, at + m.end, m.label) for at, record in starts for m in record.mentions}
    return Counts(len(found & gold), len(found), len(gold))


@app.command()
def train(data: Path, cache: Path, n_epochs: int = 8, use_labelled: bool = True) -> None:
    """Each epoch reads all of the labelled set and of UNER, and a quarter of AISHELL-NER."""
    random.seed(0)
    torch.manual_seed(0)
    sets = {name: (records, NAMES) for name, records in read_open_gold(data).items()}
    if use_labelled:
        sets["labelled"] = list(read_labelled(data, "train")), LABELS
    epochs: list[list] = [[] for _ in range(n_epochs)]
    for name, (records, labels) in sets.items():
        masks = [allow_tags(record, labels if use_labelled else LABELS) for record in records]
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
    if use_labelled:
        save(cache / "teacher.npz", **teacher.state_dict())
    for name, records in read_dev_sets(data).items():
        counts = score_names(teacher, load_states(cache / f"gold_{name}.npz")[1], records)
        print(f"{name}: P {100 * counts.p:.1f}, R {100 * counts.r:.1f}, F1 {100 * counts.f:.1f}")


@app.command()
def label(cache: Path) -> None:
    """Write each shard's tag probabilities, in 255ths, unless they are newer than the teacher."""
    teacher, saved = Teacher(), cache / "teacher.npz"
    teacher.load_state_dict({key: torch.from_numpy(array) for key, array in np.load(saved).items()})
    for shard in tqdm(sorted(cache.glob("shard_*.npz")), unit="shard", mininterval=30):
        path = shard.with_name(shard.name.replace("shard", "tags"))
        if not path.exists() or path.stat().st_mtime < saved.stat().st_mtime:
            probabilities = np.exp(teacher.predict(load_states(shard)[1]))
            save(path, tags=np.rint(255 * probabilities).astype(np.uint8))


if __name__ == "__main__":
    torch.set_flush_denormal(True)
    app()
