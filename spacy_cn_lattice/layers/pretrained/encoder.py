"""A pretrained encoder: its layers, and its file, which is msgpack under gzip."""

import gzip
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import srsly
from thinc.api import Model

from ...errors import InputError
from ...textio.files import replacing
from ..encoders.cnn import DilatedCNN
from ..features.embed import BigramEmbed, CharEmbed
from ..features.names import KnownNames
from ..features.softlexicon import SoftLexicon
from ..loading import blaming, check_weights, read_weights
from ..tagger import CharVectors
from .fixed import make_room
from .graft import find_misfit

# Format 1 differs only in that its shape has no `name_width`.
ENCODER_FORMAT = 2
WEIGHTS = Path(__file__).parents[2] / "weights"
SHIPPED = ("small", "large")
NAMES = WEIGHTS / "typed.names"
# Weights unpack to about three times their size, and a tiny model's tables to more.
_MAX_RATIO, _MIN_LIMIT = 20, 2**24
_MAX_DEPTH = 100


class Shape(NamedTuple):
    char_width: int
    bigram_width: int
    word_width: int
    width: int
    dilations: Sequence[int]
    context_after: Sequence[int]
    name_width: int = 0  # of the feature for typed names, if it has one

    def build(self, *, min_counts: tuple[int, int, int] = (2, 2, 2)) -> Model:
        """Return the layers, with the noise that suits pretraining."""
        n_chars, n_bigrams, n_words = min_counts
        features: dict[str, Any] = {
            "chars": CharEmbed(
                width=self.char_width, min_count=n_chars, n_spare_rows=0, id_dropout=0.005
            ),
            "bigrams": BigramEmbed(width=self.bigram_width, min_count=n_bigrams, id_dropout=0.12),
            "words": SoftLexicon(
                width=self.word_width,
                pooling="mean",
                min_count=n_words,
                id_dropout=0.15,
                word_dropout=0.03,
            ),
        }
        if self.name_width:
            features["names"] = KnownNames(width=self.name_width, dropout=0.2)
        for feature in features.values():
            make_room(feature)
        depth = {"dilations": self.dilations, "context_after": self.context_after}
        return CharVectors(features, DilatedCNN(width=self.width, **depth))


class PretrainedEncoder(NamedTuple):
    shape: Shape
    chars: Model
    heads: dict[str, np.ndarray]  # what pretraining needs to go on; see training.pretraining


def find_encoder(source: str | Path) -> Path:
    path = WEIGHTS / f"{source}.encoder" if source in SHIPPED else Path(source)
    if not path.is_file():
        raise InputError(
            f"The pretrained encoder {str(source)!r} is not a file. Give {' or '.join(SHIPPED)}, "
            "or the path of one that pretraining wrote."
        )
    return path


def read_encoder(source: str | Path) -> PretrainedEncoder:
    path = find_encoder(source)
    with blaming(f"The encoder {path}", remedy="Copy it, or make it, again."):
        saved = read_message(path)
        if is_known := saved["format"] <= ENCODER_FORMAT:
            shape = Shape(**saved["shape"])
            if len(shape.dilations) > _MAX_DEPTH:
                raise ValueError(f"it has over {_MAX_DEPTH} convolutions")
            check_weights(chars := read_weights(shape.build(), saved["chars"]), n_labels=0)
    if not is_known:
        raise InputError(f"A newer spacy-cn-lattice wrote the encoder {path}. Upgrade to read it.")
    return PretrainedEncoder(shape, chars, saved["heads"])


def read_fitting(
    chars: Model, source: str | Path | None, *, must_fit: bool
) -> PretrainedEncoder | None:
    """Return the encoder if it fits the model's layers. One that nobody asked for need not."""
    if source is None:
        return None
    encoder = read_encoder(source)
    if not (misfit := find_misfit(chars, encoder.chars)):
        return encoder
    cause = f"The encoder {str(source)!r} does not fit: {misfit}."
    if must_fit:
        raise InputError(
            f"{cause} Use a config of its sizes, as default is for small and accurate for large, "
            "or set pretrained to null."
        )
    warnings.warn(f"Training from scratch. {cause}", stacklevel=2)
    return None


def write_encoder(encoder: PretrainedEncoder, path: Path) -> None:
    parts = {"shape": encoder.shape._asdict(), "chars": encoder.chars.to_dict()}
    write_message({"format": ENCODER_FORMAT, **parts, "heads": encoder.heads}, path)


def read_names() -> dict[str, Any]:
    """Return the shipped names, as the lexicon's fields for them."""
    with blaming(str(NAMES), remedy="Install spacy-cn-lattice again."):
        return read_message(NAMES)


def read_message(path: Path) -> Any:
    limit = max(_MAX_RATIO * path.stat().st_size, _MIN_LIMIT)
    with gzip.open(path) as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise ValueError(f"it unpacks to over {limit:,} bytes, far more than weights would")
    return srsly.msgpack_loads(data)


def write_message(message: dict[str, Any], path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(srsly.msgpack_dumps(message), 6, mtime=0))
