"""The two registered models of parts: one starts from nothing, and one from an encoder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from spacy.util import registry
from thinc.api import Model

from ..errors import InputError
from .encoders.cnn import DilatedCNN
from .features.embed import BigramEmbed, CharEmbed, CharProfile
from .features.hints import LabelHints
from .features.softlexicon import SoftLexicon
from .heads.flat import CRFHead
from .pretrained.encoder import PretrainedEncoder, read_fitting
from .pretrained.fixed import make_room
from .settings import Setting
from .tagger import Tagger, find_chars
from .types import TaggerModel

_FEATURES: dict[str, Callable[..., Model]] = {
    "chars": CharEmbed,
    "bigrams": BigramEmbed,
    "profiles": CharProfile,
    "words": SoftLexicon,
    "hints": LabelHints,
}


@registry.architectures("spacy-cn-lattice.Tagger.v1")
def build_tagger(
    *, features: dict[str, Any] | None = None, encoder: Any = None, head: Any = None
) -> TaggerModel:
    """A part that is not given, or is given as settings alone, is that of the `scratch` config.

    spaCy completes only a model that has the factory's default architecture, which this once was.
    """
    parts: dict[str, Any] = {name: {} for name in _FEATURES} | (features or {})
    return Tagger(
        features={name: _complete(name, part, _FEATURES.get(name)) for name, part in parts.items()},
        encoder=_complete("encoder", encoder or {}, DilatedCNN),
        head=_complete("head", head or {}, CRFHead),
    )


@registry.architectures("spacy-cn-lattice.PretrainedTagger.v1")
def PretrainedTagger(
    *,
    features: dict[str, Any],
    encoder: Model,
    head: Model,
    encoder_rate: float = 0.25,
    table_rate: float = 6.0,
) -> TaggerModel:
    """A Tagger that `initialize` fills from a pretrained encoder, if the sizes of its parts fit.

    encoder_rate, table_rate: then, how fast the encoder and the features' own tables learn, as
        multiples of the optimizer's rate. The first is for a step of 1,000 characters.
    """
    if not min(encoder_rate, table_rate) >= 0:
        raise InputError(f"A rate cannot be negative, as {min(encoder_rate, table_rate)} is.")
    for feature in filter(None, features.values()):
        make_room(feature)
    model = Tagger(features=features, encoder=encoder, head=head)
    model.attrs.update(encoder_rate=Setting(encoder_rate), table_rate=Setting(table_rate))
    return model


def choose_encoder(model: TaggerModel, source: str | Path | None) -> PretrainedEncoder | None:
    """Read the encoder that the model is to start from, if there is one and it fits."""
    if "encoder_rate" not in model.attrs:
        if source not in (None, "auto"):
            raise InputError(
                f"This model cannot start from the encoder {str(source)!r}. Set pretrained to "
                "null, or use a config with spacy-cn-lattice.PretrainedTagger.v1, such as default."
            )
        return None
    return read_fitting(find_chars(model), "small" if source == "auto" else source)


def _complete(name: str, part: Any, build: Callable[..., Model] | None) -> Any:
    if part is None or isinstance(part, Model):
        return part
    try:
        return build(**part)  # type: ignore[misc]
    except TypeError as error:
        cause = error if build else "it needs an @architectures"
        raise InputError(f"The model's {name} cannot be built from {part!r}: {cause}.") from None
