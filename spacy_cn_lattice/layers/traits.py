"""What a part tells the component about how its model must be run."""

from enum import Flag, auto

from thinc.api import Model


class Trait(Flag):
    NONE = 0
    LEXICON = auto()  # it reads the lattice's words, so adding some has an effect
    SEGMENTER = auto()  # it reads a segmenter's words
    TAGS_WORDS = auto()  # the head gets a row for each of those words, and not each character
    FITS_WORDS = auto()  # a mention starts and ends only where those words do
    FULL_GOLD = auto()  # it cannot learn from a text with unknown spans
    FITTED = auto()  # it learns in `initialize`, and not from gradients
    TORCH = auto()  # each call has a high fixed cost, so it wants large groups of sequences
    QUADRATIC = auto()  # its cost grows as the square of a length, so it wants short windows
    LISTENS = auto()  # it reads the vectors that a `transformer` component left on the Docs


def gather_traits(*parts: Model) -> Trait:
    traits = Trait.NONE
    for part in parts:
        for node in part.walk():
            traits |= node.attrs.get("traits", Trait.NONE)
    return traits


def get_traits(model: Model) -> Trait:
    """A whole model holds the traits of all its parts. They come from the config, not from disk."""
    return model.attrs["traits"]
