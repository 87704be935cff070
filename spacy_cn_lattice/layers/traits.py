"""What a layer declares of itself, as one `Traits` under its attribute "traits"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from spacy.tokens import Doc
from thinc.api import Model

from ..errors import InputError
from ..lexicon.table import Lexicon
from .types import Context, Decoder

Heard = tuple[Context | None, Callable[[], object]]
# What the integer engine can run: its four kinds of step, and an encoder that is a list of them.
PROJECTION, CONVOLUTION, AVERAGE, HEAD, BLOCKS = range(1, 6)
Table = Literal["chars", "bigrams", "words"]


class RunHints(NamedTuple):
    """How a model is best run. The default sizes, in characters, stay in a CPU's cache."""

    group_size: int = 1024  # short sequences go through the model together, about this many
    window: int = 4096  # a longer sequence is read in several windows
    requirements: frozenset[str] = frozenset()  # what a packaged pipeline must install


class Sizes(NamedTuple):
    """What the shapes of a layer's weights depend on, beside its own settings."""

    lexicon: Lexicon
    n_labels: int
    width: int  # of the rows that the head reads


# Thinc would save a tuple, but skips a dataclass: traits come from the config, never from disk.
@dataclass(frozen=True, kw_only=True)
class Traits:
    check: Callable[[Model, Sizes], None] | None = None  # raises ValueError for unfit weights
    hints: RunHints = field(default_factory=RunHints)
    width: int | None = None  # of a feature's output; with none, it is found by running the feature
    is_by_char: bool = False  # a feature whose row depends on nothing but its character
    reads_lexicon: bool = False  # so adding words has an effect
    reads_segmenter: bool = False
    reads_names: bool = False  # so the lexicon gets the shipped names
    add_labels: Callable[[Model, int], None] | None = None  # for a feature with weights by label
    remove_label: Callable[[Model, int], None] | None = None
    listen: Callable[[Model, Sequence[Doc], bool], Heard] | None = None  # to an earlier component
    decoder: Decoder | None = None  # a head's
    wrap_decoder: Callable[[Decoder], Decoder] | None = None  # for an encoder that pools rows
    step: int | None = None  # what the integer engine may run in the layer's place
    table: Table | None = None  # which of a pretrained encoder's tables a layer can take
    takes_threads: bool = False  # in training, it draws and adds gradients only through `PASS`


@dataclass(frozen=True)
class ModelTraits:
    """What a model's layers declare together."""

    decoder: Decoder
    hints: RunHints
    reads_lexicon: bool
    reads_segmenter: bool
    reads_names: bool
    listens: bool
    takes_threads: bool


_NO_TRAITS = Traits()


def get_traits(layer: Model) -> Traits:
    return layer.attrs.get("traits", _NO_TRAITS)


def gather_traits(model: Model, head: Model) -> ModelTraits:
    parts = [get_traits(layer) for layer in model.walk()]
    if (decoder := get_traits(head).decoder) is None:
        raise InputError(f"{head.name} has no decoder, so it cannot be a head. Try CRFHead.")
    for part in parts:
        decoder = part.wrap_decoder(decoder) if part.wrap_decoder else decoder
    group_sizes, windows, requirements = zip(*(part.hints for part in parts), strict=True)
    return ModelTraits(
        decoder,
        RunHints(max(group_sizes), min(windows), frozenset().union(*requirements)),
        any(part.reads_lexicon for part in parts),
        any(part.reads_segmenter for part in parts),
        any(part.reads_names for part in parts),
        any(part.listen for part in parts),
        all(part.takes_threads for part in parts),
    )
