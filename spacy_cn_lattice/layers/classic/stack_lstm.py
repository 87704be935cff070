"""The transition-based head (Lample et al., NAACL 2016).

SHIFT moves a unit from the buffer to the stack, OUT moves it straight to the output, and REDUCE(y)
moves the whole stack to the output as one mention of label y. An LSTM summarises each of the three,
and a layer over their top states picks the action.

The buffer's LSTM reads backward, so popping it is a step to the state before. The stack is only
ever popped whole. With the gold actions known, training therefore runs each LSTM in one pass.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...types import ANY_ROLE, MAY_END, MAY_GO_ON, MAY_START, NO_MENTIONS, MentionArrays
from ..ops import Dropout, Param, Params, draw_weights, get_weights, set_weights
from ..traits import Sizes, Traits
from ..types import Decoder, Frame, Target
from .bridge import (
    Padding,
    TorchLayer,
    Weights,
    apply_torch,
    load_weights,
    place,
    take,
    to_numpy,
    torch,
)
from .lstm import describe_lstms, name_lstms, run_lstm

# REDUCE of label `i` is `REDUCE + i`.
OUT, SHIFT, REDUCE = range(3)
_LSTMS = ("buffer", "stack", "output")


class _Buffer(NamedTuple):
    """The head's output. Its real work depends on the actions, so the loss or search does it."""

    head: Model
    X: np.ndarray


@registry.architectures("spacy-cn-lattice.StackLSTMHead.v1")
def StackLSTMHead(*, width: int = 100) -> Model:
    """Decode greedily. A mention's score is the product of the probabilities of its actions."""
    return TorchLayer(
        "stack_lstm",
        _forward,
        _init,
        params=[*name_lstms(*_LSTMS), "compose", "labels", "hidden", "hidden_b", "W", "b"],
        traits=Traits(decoder=_StackDecoder(), check=_check),
        dims={"width": width},
        attrs={"dropout_rate": 0.0},
    )


class _StackDecoder(Decoder):
    takes_unknown = False

    def loss(self, output: _Buffer, frame: Frame, target: Target) -> tuple[float, np.ndarray]:
        """Add to the head's own gradient, and return the loss and the gradient of its input."""
        function = partial(_follow_gold, mentions=target.mentions, offsets=frame.offsets)
        loss, backprop = apply_torch(output.head, function, output.X, is_train=True)
        return float(loss), backprop(np.ones_like(loss))[0]

    def search(
        self, output: _Buffer, frame: Frame, temperature: float, min_score: float | None
    ) -> tuple[MentionArrays, MentionArrays]:
        """The only candidates are the mentions found."""
        rows, scores = best = _search(*output, frame, temperature)
        if min_score is None:
            return best, NO_MENTIONS
        return best, MentionArrays(rows[scores >= min_score], scores[scores >= min_score])

    def add_labels(self, head: Model, n_new: int) -> None:
        """Append actions that score far below the first label's, as `heads` does with tags."""
        labels, W, b = (get_weights(head, name) for name in ("labels", "W", "b"))
        new = draw_weights(n_new, labels.shape[1], scale=0.1)
        set_weights(head, "labels", np.vstack([labels, new]))
        like, handicap = (REDUCE, 4.0) if len(labels) else (OUT, 0.0)
        noise = draw_weights(len(W), n_new, scale=0.1 * len(W) ** -0.5)
        set_weights(head, "W", np.hstack([W, W[:, [like]] + noise]))
        set_weights(head, "b", np.append(b, np.full(n_new, b[like] - handicap)))


def _describe(n_in: int, width: int, n_labels: int) -> Params:
    return Params(
        describe_lstms(_LSTMS, n_in, width),
        compose=Param((width, n_in), width**-0.5),
        labels=Param((n_labels, n_in)),
        hidden=Param((3 * width, width), width**-0.5),
        hidden_b=Param((width,)),
        W=Param((width, REDUCE + n_labels), 0.1 * width**-0.5),
        b=Param((REDUCE + n_labels,)),
    )


def _init(model: Model, X: np.ndarray, Y: None = None) -> None:
    _describe(X.shape[1], model.get_dim("width"), 0).init(model)


def _check(model: Model, sizes: Sizes) -> None:
    _describe(sizes.width, model.get_dim("width"), sizes.n_labels).check(model)


def _forward(model: Model, X: np.ndarray, is_train: bool) -> tuple[_Buffer, Callable]:
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)
    return _Buffer(model, dropout(X.copy())), dropout


def _score_actions(weights: Weights, *tops: torch.Tensor) -> torch.Tensor:
    hidden = weights["hidden_b"].addmm(torch.cat(tops, dim=1), weights["hidden"]).relu()
    return weights["b"].addmm(hidden, weights["W"])


def _compose(weights: Weights, stack: torch.Tensor, labels: np.ndarray) -> torch.Tensor:
    """Return the vector that a mention has in the output."""
    return take(weights["labels"], labels).addmm(stack, weights["compose"]).tanh()


class _Rules:
    """Which actions are legal. A SHIFT is only if the mention can then end somewhere."""

    def __init__(self, roles: np.ndarray, offsets: np.ndarray, n_actions: int) -> None:
        self.n_actions = n_actions
        self.may_end, goes_on = roles & MAY_END > 0, roles & MAY_GO_ON > 0
        goes_on[offsets[1:] - 1] = False
        stops = np.flatnonzero(self.may_end | ~goes_on)
        can_end = self.may_end[stops[stops.searchsorted(np.arange(len(roles)))]]
        self.may_open = np.append(can_end & (roles & MAY_START > 0), False)
        self.may_extend = np.append(False, goes_on & np.append(can_end[1:], False))

    def __call__(self, units: np.ndarray, is_open: np.ndarray) -> np.ndarray:
        """Take the unit that is next in each buffer, and whether its stack holds any."""
        legal = np.empty((len(units), self.n_actions), bool)
        legal[:, OUT] = ~is_open
        legal[:, SHIFT] = np.where(is_open, self.may_extend[units], self.may_open[units])
        legal[:, REDUCE:] = (is_open & self.may_end[units - 1])[:, None]
        return legal


def _follow_gold(
    weights: Weights, X: torch.Tensor, *, mentions: np.ndarray, offsets: np.ndarray
) -> torch.Tensor:
    """Return the loss of the gold actions: an OUT or SHIFT for each unit, then each REDUCE."""
    (starts, ends, labels), n_units = mentions.T, len(X)
    is_shifted = np.zeros(n_units, bool)
    for start, end in zip(starts, ends, strict=True):
        is_shifted[start:end] = True
    # Row 0 of each table of states stands for empty.
    empty = X.new_zeros(1, len(weights["compose"]))
    buffer = torch.cat([empty, run_lstm(weights, "buffer", X, Padding(offsets, reverse=True))])
    stack, stack_after = empty, is_shifted.cumsum()
    if len(starts):
        padding = Padding(np.append(0, stack_after[ends - 1]))
        shifted = take(X, np.flatnonzero(is_shifted))
        stack = torch.cat([empty, run_lstm(weights, "stack", shifted, padding)])
    # In the output, a mention takes the place of its last unit.
    items = np.where(is_shifted, -1, np.arange(n_units))
    items[ends - 1] = n_units + np.arange(len(ends))
    table = torch.cat([X, _compose(weights, take(stack, stack_after[ends - 1]), labels)])
    n_before = np.append(0, (items >= 0).cumsum())
    output = run_lstm(weights, "output", take(table, items[items >= 0]), Padding(n_before[offsets]))
    output = torch.cat([empty, output])

    actions = np.append(np.where(is_shifted, SHIFT, OUT), REDUCE + labels)
    following = np.append(np.arange(n_units), ends)
    current = np.append(np.arange(n_units), ends - 1)
    is_open = np.append(is_shifted, np.ones(len(ends), bool))
    is_open[starts] = False
    sequences = offsets.searchsorted(current, "right") - 1
    has_output = n_before[current] > n_before[offsets[sequences]]
    scores = _score_actions(
        weights,
        take(buffer, np.where(following < offsets[sequences + 1], following + 1, 0)),
        take(stack, np.where(is_open, stack_after[following - 1], 0)),
        take(output, np.where(has_output, n_before[current], 0)),
    )
    legal = _Rules(np.full(n_units, ANY_ROLE), offsets, scores.shape[1])(following, is_open)
    scores = scores.masked_fill(place(~legal, X), -np.inf)
    return torch.nn.functional.cross_entropy(scores, place(actions, X), reduction="sum")


def _search(head: Model, inputs: np.ndarray, frame: Frame, temperature: float) -> MentionArrays:
    """Take one action in every sequence at a time."""
    weights, offsets = load_weights(head, head.param_names), frame.offsets
    X, rules = place(inputs, weights["W"]), _Rules(frame.roles, offsets, len(weights["b"]))
    buffer = run_lstm(weights, "buffer", X, Padding(offsets, reverse=True))
    buffer = torch.cat([buffer.new_zeros(1, buffer.shape[1]), buffer])
    following, ends = offsets[:-1].copy(), offsets[1:]
    depths, products = np.zeros(len(ends), np.int64), np.ones(len(ends))
    stack, output = X.new_zeros(2, 2, len(ends), buffer.shape[1])  # each has h and c

    def push(name: str, state: torch.Tensor, rows: np.ndarray, inputs: torch.Tensor) -> None:
        if len(rows):
            index, (W, U, b) = place(rows, X), (weights[key] for key in name_lstms(name))
            state[:, index] = torch.stack(
                torch.lstm_cell(inputs, state[:, index].unbind(), W, U, b)
            )

    found = []
    while len(live := np.flatnonzero((following < ends) | (depths > 0))):
        top = take(buffer, np.where(following < ends, following + 1, 0)[live])
        scores = to_numpy(_score_actions(weights, top, take(stack[0], live), take(output[0], live)))
        scores = np.where(rules(following[live], depths[live] > 0), scores, -np.inf)
        actions = scores.argmax(axis=1)
        products[live] /= np.exp((scores - scores.max(axis=1)[:, None]) / temperature).sum(axis=1)

        shifts, outs = live[actions == SHIFT], live[actions == OUT]
        push("stack", stack, shifts, take(X, following[shifts]))
        push("output", output, outs, take(X, following[outs]))
        depths[shifts] += 1
        if len(reduces := live[actions >= REDUCE]):
            labels, last = actions[actions >= REDUCE] - REDUCE, following[reduces]
            mentions = np.column_stack([last - depths[reduces], last, labels])
            found.append(MentionArrays(mentions, products[reduces]))
            push("output", output, reduces, _compose(weights, take(stack[0], reduces), labels))
            stack[:, place(reduces, X)] = depths[reduces] = 0
        following[live[actions < REDUCE]] += 1
        products[live[actions != SHIFT]] = 1
    mentions, products = map(np.concatenate, zip(NO_MENTIONS, *found, strict=True))
    order = np.argsort(mentions[:, 0])
    return MentionArrays(mentions[order], products[order])
