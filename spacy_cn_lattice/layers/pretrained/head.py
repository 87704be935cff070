"""Starting a model's labels from the kinds of entity that its encoder already knows."""

import numpy as np
from thinc.api import Model

from ..heads.flat import TagDecoder, get_by_layer, set_by_layer
from ..traits import get_traits
from ..types import Target
from .encoder import PretrainedEncoder
from .guesses import Guesser

# A label is never quite a kind, so it starts less sure than the encoder's own head.
_SURENESS = 0.5


def start_head(
    head: Model, encoder: PretrainedEncoder, codes: np.ndarray, offsets: np.ndarray, gold: Target
) -> None:
    """Make each label of a new head a mixture of the kinds that coincide with it in the texts.

    A label keeps its random start in so far as the encoder sees no entity where it lies.
    """
    decoder = get_traits(head).decoder
    if not isinstance(decoder, TagDecoder) or not len(gold.mentions):
        return
    kinds = Guesser(encoder)(codes, offsets).kinds
    # The bias is one more row. Each kind has four tags, which are scored against O.
    known = np.vstack([encoder.heads["tags_W"], encoder.heads["tags_b"]]).astype(np.float32)
    known = (known[:, 1:] - known[:, :1]).reshape(len(known), -1, 4)
    W, b, transitions = get_by_layer(head)
    weights = np.concatenate([W, b[None]])
    n_chars = _count(kinds, gold.mentions, gold.n_labels).sum(axis=1)
    for layer, mentions in enumerate(decoder.deal(gold.mentions)):
        counts = _count(kinds, mentions, gold.n_labels)[:, 1:]
        # A kind counts for less if it is often found where the label is not.
        mixture = np.square(counts) / (kinds[:, 1:].sum(axis=0) + 1) + 1e-3
        mixture /= mixture.sum(axis=1, keepdims=True)
        mixed = np.einsum("wkt,lk->wlt", known, mixture).reshape(len(known), -1)
        shares = (counts.sum(axis=1) / np.maximum(n_chars, 1)).repeat(4)
        weights[:, layer, 1:] += shares * (_SURENESS * mixed - weights[:, layer, 1:])
    set_by_layer(head, weights[:-1], weights[-1], transitions)


def _count(kinds: np.ndarray, mentions: np.ndarray, n_labels: int) -> np.ndarray:
    """Return how many of each label's characters the encoder takes for each kind, or for none."""
    counts = np.zeros((n_labels, kinds.shape[1]))
    for start, end, label in mentions.tolist():
        counts[label] += kinds[start:end].sum(axis=0)
    return counts
