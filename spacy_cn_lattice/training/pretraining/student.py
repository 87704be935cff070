"""An encoder that learns to predict, at once, BERT's states and a general tagger's tags."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from thinc.api import Model
from tqdm import tqdm

from ...layers.ops import get_gradient, get_weights, set_weights
from ...layers.pretrained.encoder import PretrainedEncoder, Shape
from ...layers.tagger import get_features, get_lexicon
from ...layers.traits import get_traits
from ...layers.types import ModelInput
from ...lexicon.lattice import build_lattice
from ...lexicon.normalize import encode
from ...lexicon.table import Lexicon
from ...textio.batches import batch_by_size
from ..update import step_rows
from .fold import fold_tables
from .lessons import STATE_STEPS, TextLesson

_MATRICES = ("W", "hidden_W", "states_W")


class Course(NamedTuple):
    """How a student learns."""

    n_passes: float
    rate: float
    table_rate: float
    batch_size: int = 7000  # characters
    state_weight: float = 4.0  # of the states' mean squared error
    tag_weight: float = 4.0  # of the tags' cross-entropy


def read_input(lexicon: Lexicon, texts: Sequence[str]) -> ModelInput:
    """Each text is one sequence, which is not empty."""
    offsets = np.cumsum([0, *map(len, texts)])
    return ModelInput(build_lattice(lexicon, encode("".join(texts)).copy(), offsets))


class Student:
    """The encoder's own layers give the gradients. torch gives the heads' and the optimizers."""

    def __init__(
        self, shape: Shape, chars: Model, heads: dict[str, np.ndarray], course: Course
    ) -> None:
        self.shape, self.chars, self.course = shape, chars, course
        self.heads = {name: torch.tensor(array).float() for name, array in heads.items()}
        self.features = [f for f in get_features(chars) if get_traits(f).table]
        self.squares = [np.full(len(f.get_param("E")), 1e-3, np.float32) for f in self.features]
        named = [
            (name, _share(layer, name))
            for layer in chars.walk()
            for name in layer.param_names
            if name != "E" or layer not in self.features
        ]
        named += [(n, t.requires_grad_()) for n, t in self.heads.items() if n[-2:] in ("_W", "_b")]
        matrices = [weights for name, weights in named if name in _MATRICES]
        others = [weights for name, weights in named if name not in _MATRICES]
        self.optimizers = [
            torch.optim.Muon(
                matrices, weight_decay=0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=0.0),
        ]
        self.random = np.random.default_rng(0)

    def study(self, lessons: Sequence[Path]) -> list[list[float]]:
        """Return the mean errors of the states and of the tags on each lesson that is read."""
        n_lessons = max(1, round(self.course.n_passes * len(lessons)))
        progress, means = tqdm(range(n_lessons), "Training", unit="lesson"), []
        for number in progress:
            lesson = TextLesson.read(lessons[number % len(lessons)])
            sizes = list(map(len, lesson.texts))
            starts, order = np.cumsum([0, *sizes]), self.random.permutation(len(sizes)).tolist()
            batches = list(batch_by_size(order, sizes.__getitem__, self.course.batch_size))
            errors = []
            for i, batch in enumerate(batches):
                rows = np.concatenate([np.arange(starts[k], starts[k + 1]) for k in batch])
                texts = [lesson.texts[k] for k in batch]
                errors.append(self._learn(texts, lesson.states[rows], lesson.tags[rows]))
                done = (number + (i + 0.5) / len(batches)) / n_lessons
                self._step(min(1.0, 100 * done, 1.6 * (1 - done)))
            means.append(np.mean(errors, axis=0).tolist())
            (first, _), (states, tags) = means[0], means[-1]
            progress.set_postfix_str(f"states {first:.3f} to {states:.3f}, tags {tags:.3f}", False)
        return means

    def graduate(self) -> PretrainedEncoder:
        """Return the encoder. The student can learn no more after this."""
        fold_tables(self.chars)
        for layer in self.chars.walk():
            for name in layer.param_names:
                # Half precision is enough to start from, and compresses to half the size.
                set_weights(layer, name, get_weights(layer, name).astype(np.float16))
        heads = {name: array.detach().half().numpy() for name, array in self.heads.items()}
        return PretrainedEncoder(self.shape, self.chars, heads)

    def _learn(self, texts: list[str], states: np.ndarray, tags: np.ndarray) -> tuple[float, float]:
        X, backprop = self.chars.begin_update(read_input(get_lexicon(self.chars), texts))
        encoded, heads = torch.from_numpy(X).requires_grad_(), self.heads
        hidden = (encoded @ heads["hidden_W"] + heads["hidden_b"]).relu()
        guessed = hidden @ heads["states_W"] + heads["states_b"]
        state_error = (guessed - torch.from_numpy(states) / STATE_STEPS).square().mean()
        wanted = torch.nn.functional.normalize(torch.from_numpy(tags).float(), p=1)
        scores = encoded @ heads["tags_W"] + heads["tags_b"]
        tag_error = torch.nn.functional.cross_entropy(scores, wanted)
        error = self.course.state_weight * state_error + self.course.tag_weight * tag_error
        (len(X) * error).backward()
        backprop(np.asarray(encoded.grad))
        return state_error.item(), tag_error.item()

    def _step(self, share: float) -> None:
        for optimizer in self.optimizers:
            optimizer.param_groups[0]["lr"] = share * self.course.rate
            optimizer.step()
            optimizer.zero_grad(set_to_none=False)
        for feature, squares in zip(self.features, self.squares, strict=True):
            step_rows(feature, squares, share * self.course.table_rate)


def _share(layer: Model, name: str) -> torch.Tensor:
    """Return a parameter as a matrix that shares its memory, and that of its gradient."""
    weights, gradient = (
        torch.from_numpy(array.reshape(-1, array.shape[-1]))
        for array in (get_weights(layer, name), get_gradient(layer, name))
    )
    weights.grad = gradient
    return weights
