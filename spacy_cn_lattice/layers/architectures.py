"""The registered models of parts. One starts from nothing, from tables, or from an encoder."""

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
from .pretrained.encoder import PretrainedEncoder, read_encoder, read_fitting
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
    *,
    features: dict[str, Any] | None = None,
    encoder: Any = None,
    head: Any = None,
    table_rate: float | None = None,
) -> TaggerModel:
    """A part that is not given, or is given as settings alone, is that of the `scratch` config.

    spaCy completes only a model that has the factory's default architecture, which this once was.

    table_rate: if given, the characters, bigrams and words start from a pretrained encoder's
        tables, and learn at this multiple of the optimizer's rate.
    """
    parts: dict[str, Any] = {name: {} for name in _FEATURES} | (features or {})
    model = Tagger(
        features={name: _complete(name, part, _FEATURES.get(name)) for name, part in parts.items()},
        encoder=_complete("encoder", encoder or {}, DilatedCNN),
        head=_complete("head", head or {}, CRFHead),
    )
    return model if table_rate is None else _prepare(model, table_rate=table_rate)


@registry.architectures("spacy-cn-lattice.PretrainedTagger.v2")
def PretrainedTagger(
    *,
    features: dict[str, Any],
    encoder: Model,
    head: Model,
    encoder_rate: float = 1.75,
    table_rate: float = 25.0,
    full_step: int = 130,
) -> TaggerModel:
    """A Tagger that `initialize` fills from a pretrained encoder, if the sizes of its parts fit.

    encoder_rate, table_rate: then, how fast the encoder and the features' own tables learn, as
        multiples of the optimizer's rate.
    full_step: a step with fewer entities than this is gentler; see `training.update`.
    """
    model = Tagger(features=features, encoder=encoder, head=head)
    return _prepare(model, encoder_rate=encoder_rate, table_rate=table_rate, full_step=full_step)


@registry.architectures("spacy-cn-lattice.PretrainedTagger.v1")
def build_pretrained_v1(
    *,
    features: dict[str, Any],
    encoder: Model,
    head: Model,
    encoder_rate: float = 0.25,
    table_rate: float = 6.0,
) -> TaggerModel:
    """The same weights, but only `encoder_rate` follows the step: it is for 1,000 characters."""
    model = Tagger(features=features, encoder=encoder, head=head)
    model.attrs["full_step"] = Setting(None)
    return _prepare(model, encoder_rate=encoder_rate, table_rate=table_rate)


def _prepare(model: TaggerModel, **rates: float) -> TaggerModel:
    for name, rate in rates.items():
        if not rate >= 0:
            raise InputError(f"`{name}` cannot be negative, as {rate} is.")
        model.attrs[name] = Setting(rate)
    for layer in model.walk():
        make_room(layer)
    return model


def takes_whole_encoder(model: TaggerModel) -> bool:
    """If not, the model takes at most an encoder's tables."""
    return "encoder_rate" in model.attrs


def choose_encoder(
    model: TaggerModel, source: str | Path | None, *, must_fit: bool
) -> PretrainedEncoder | None:
    """Read the encoder that the model is to start from, if there is one and it fits."""
    if "table_rate" not in model.attrs:
        if source not in (None, "auto"):
            raise InputError(
                f"This model cannot start from the encoder {str(source)!r}. Set pretrained to "
                "null, or use a config with spacy-cn-lattice.PretrainedTagger.v2, such as default."
            )
        return None
    source = "small" if source == "auto" else source
    if takes_whole_encoder(model):
        return read_fitting(find_chars(model), source, must_fit=must_fit)
    return None if source is None else read_encoder(source)


def _complete(name: str, part: Any, build: Callable[..., Model] | None) -> Any:
    if part is None or isinstance(part, Model):
        return part
    try:
        return build(**part)  # type: ignore[misc]
    except TypeError as error:
        cause = error if build else "it needs an @architectures"
        raise InputError(f"The model's {name} cannot be built from {part!r}: {cause}.") from None
