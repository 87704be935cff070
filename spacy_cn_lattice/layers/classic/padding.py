"""Flat rows as padded blocks of sequences of like length, and back."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from .bridge import take, torch

# Sequences up to this long share a block. Above it, each block's are within a factor of two.
_SHORT = 12


class Padding:
    """A block is (n_steps, n_sequences, width). Its sequences all start at step 0, also when they
    are reversed, so a recurrent layer reads padding only after everything that counts.
    """

    def __init__(self, offsets: np.ndarray, *, reverse: bool = False) -> None:
        lengths = np.diff(offsets)
        classes = np.ceil(np.log2(np.maximum(lengths / _SHORT, 1)))
        reads = []
        self.masks: list[np.ndarray] = []  # for each block, true where it is not padding
        for members in (np.flatnonzero(classes == each) for each in np.unique(classes)):
            steps = np.arange(lengths[members].max())[:, None]
            self.masks.append(steps < lengths[members])
            steps = np.minimum(steps, lengths[members] - 1)
            rows = offsets[members + 1] - 1 - steps if reverse else offsets[members] + steps
            reads.append(rows.ravel())
        self._reads = np.concatenate(reads)
        real = np.flatnonzero(np.concatenate([mask.ravel() for mask in self.masks]))
        self._writes = real[np.argsort(self._reads[real])]

    def pad(self, X: torch.Tensor) -> Iterator[torch.Tensor]:
        blocks = take(X, self._reads).split([mask.size for mask in self.masks])
        for block, mask in zip(blocks, self.masks, strict=True):
            yield block.view(*mask.shape, -1)

    def unpad(self, blocks: Sequence[torch.Tensor]) -> torch.Tensor:
        return take(torch.cat([block.flatten(0, 1) for block in blocks]), self._writes)
