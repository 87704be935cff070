"""BERT through spacy-transformers. Only the builders here can be imported without that extra."""

from importlib.util import find_spec

from spacy.util import registry
from thinc.api import Model

from ....errors import InputError, describe_missing_extra
from ...types import Feature


@registry.architectures("spacy-cn-lattice.CharTransformer.v1")
def CharTransformer(
    *,
    name: str = "google-bert/bert-base-chinese",
    learn_rate_scale: float = 0.02,
    window: int = 510,
    bfloat16: bool = False,
    frozen: float = 0.0,
) -> Model:
    """A model for the `transformer` component that reads one wordpiece for each character.

    name: a model on the Hugging Face hub, or a folder. It is read at initialization only.
    learn_rate_scale: its learning rate, as a share of the optimizer's.
    window: the most characters that it reads at once. A longer text is read in several windows.
    bfloat16: train in mixed precision, which is faster on a GPU or a CPU that has such arithmetic.
    frozen: the share of its layers, from the bottom, that stay as they are. That saves time.
    """
    require_transformers()
    from .upstream import build_transformer

    if window < 8:
        raise InputError(f"A window is at least 8 characters, not {window}.")
    if not 0 <= frozen < 1:
        raise InputError(f"frozen is a share of the layers, from 0 to below 1, not {frozen}.")
    return build_transformer(name, learn_rate_scale, frozen, window, bfloat16)


@registry.architectures("spacy-cn-lattice.TransformerChars.v1")
def TransformerChars(*, upstream: str = "*") -> Feature:
    """Give each character its vector from the `transformer` component named `upstream`."""
    require_transformers()
    from .feature import build_feature

    return build_feature(upstream)


def require_transformers() -> None:
    if find_spec("spacy_transformers") is None:
        raise InputError(describe_missing_extra("BERT", "transformers"))
