"""Reading many windows at once, with little padding."""

import heapq
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers

# The most wordpieces that are read together, which bounds the memory.
_GROUP_SIZE = 4096
_MAX_PADDING = 0.25
# Windows that share a row need a mask with an entry for each pair of wordpieces.
_TAKES_SQUARE_MASKS = not transformers.__version__.startswith("4.")
# The numbers of the windows in each row of one call.
_Rows = list[list[int]]


def read_windows(module: Any, windows: Sequence[np.ndarray], pad_id: int) -> list[torch.Tensor]:
    """Return each window's last states. Where the model allows it, windows share a row."""
    shares_rows = module.config.model_type == "bert" and _TAKES_SQUARE_MASKS
    lengths = [len(ids) for ids in windows]
    states: dict[int, torch.Tensor] = {}
    for group in _group(lengths, 1.0 if shares_rows else _MAX_PADDING):
        rows = _pack(group, lengths) if shares_rows else [[i] for i in group]
        shape = len(rows), max(sum(lengths[i] for i in row) for row in rows)
        ids, owners, positions = np.full(shape, pad_id), np.full(shape, -1), np.zeros(shape, int)
        for number, row in enumerate(rows):
            for i, end in zip(row, np.cumsum([lengths[i] for i in row]), strict=True):
                place = number, slice(end - lengths[i], end)
                ids[place], owners[place], positions[place] = windows[i], i, range(lengths[i])
        inputs = {"input_ids": ids, "attention_mask": owners >= 0}
        if shares_rows:
            is_apart = owners[:, None, :, None] != owners[:, None, None, :]
            inputs |= {"attention_mask": is_apart * np.float32(-1e9), "position_ids": positions}
        output = module(**{k: torch.as_tensor(v, device=module.device) for k, v in inputs.items()})
        used = output.last_hidden_state.float()[torch.as_tensor(owners >= 0, device=module.device)]
        order = [i for row in rows for i in row]
        states |= dict(zip(order, used.split([lengths[i] for i in order]), strict=True))
    return [states[i] for i in range(len(windows))]


def _group(lengths: Sequence[int], max_padding: float) -> Iterator[list[int]]:
    """Yield windows of like length, shortest first."""
    group: list[int] = []
    n_used = 0
    for i in sorted(range(len(lengths)), key=lengths.__getitem__):
        n_used += lengths[i]
        padded = (len(group) + 1) * lengths[i]
        if group and (n_used > _GROUP_SIZE or n_used < (1 - max_padding) * padded):
            yield group
            group, n_used = [], lengths[i]
        group.append(i)
    if group:
        yield group


def _pack(group: list[int], lengths: Sequence[int]) -> _Rows:
    """Fill rows about as long as the longest window: each window goes to the emptiest."""
    n_rows = sum(lengths[i] for i in group) // lengths[group[-1]]
    rows: _Rows = [[] for _ in range(n_rows)]
    fills = [(0, number) for number in range(n_rows)]
    for i in reversed(group):
        fill, number = fills[0]
        rows[number].append(i)
        heapq.heapreplace(fills, (fill + lengths[i], number))
    return rows
