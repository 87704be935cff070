"""Losses under partial gold: log Z over what is legal, minus log Z over what the gold allows."""

from typing import NamedTuple

import numpy as np

from .chain import count_transitions, get_posterior


class Potentials(NamedTuple):
    """The scores of a batch's paths, or their gradient. `chain` gives the shapes."""

    scores: np.ndarray
    transitions: np.ndarray


def get_path_loss(
    potentials: Potentials, legal: np.ndarray, gold: np.ndarray, offsets: np.ndarray
) -> tuple[float, Potentials]:
    """Return the CRF's loss and its gradient."""
    every = get_posterior(*potentials, legal, offsets)
    allowed = get_posterior(*potentials, gold, offsets)
    d_scores = every.alpha * every.beta - allowed.alpha * allowed.beta
    # Left in, the tiniest would become subnormal numbers, which some CPUs multiply very slowly.
    d_scores[np.abs(d_scores) < 1e-20] = 0
    d_transitions = count_transitions(every, offsets) - count_transitions(allowed, offsets)
    loss = float((every.log_z - allowed.log_z).sum())
    return loss, Potentials(d_scores.astype(potentials.scores.dtype), d_transitions)


def get_tag_loss(
    potentials: Potentials, legal: np.ndarray, gold: np.ndarray, offsets: np.ndarray
) -> tuple[float, Potentials]:
    """Return the loss of a softmax at each character, and its gradient."""
    alone = Potentials(potentials.scores, np.zeros_like(potentials.transitions))
    loss, gradient = get_path_loss(alone, legal, gold, np.arange(len(gold) + 1))
    return loss, Potentials(gradient.scores, alone.transitions)
