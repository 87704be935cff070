"""Features that look a character up: embeddings of it and of its bigram, and its profile."""

from collections.abc import Callable

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...kernels.compiled import check_array
from ...lexicon.lattice import Lattice
from ...lexicon.profiles import N_USES
from ..ops import (
    backprop_sum_rows,
    check_params,
    draw_weights,
    get_gradient,
    get_weights,
    set_weights,
    sum_rows,
)
from ..pretrained.fixed import get_fixed, hide_rows, log_rows
from ..settings import Setting
from ..traits import Sizes, Traits
from ..types import Feature, ModelInput

EMBEDDING_SCALE = 0.1
CODE_BITS = 21
_LAST_KEY = np.iinfo(np.int64).max
_ZERO, _NINE = ord("0"), ord("9")


@registry.architectures("spacy-cn-lattice.CharEmbed.v1")
def CharEmbed(
    *,
    width: int = 64,
    min_count: int = 1,
    n_spare_rows: int = 1000,
    id_dropout: float = 0.05,
    keep_case: bool = False,
) -> Feature:
    """Embed each character.

    A character seen fewer than `min_count` times at initialization is hashed into `n_spare_rows`
    rows. Those start at zero, which is also what `id_dropout` leaves, so the model is ready for
    unseen characters and can still learn them later. `keep_case` tells capitals from small letters.
    """
    get_keys = _get_cased_chars if keep_case else get_chars
    model = Embed("char_embed", get_keys, width, min_count, n_spare_rows, id_dropout)
    model.attrs["keep_case"] = Setting(keep_case, fixed_by="keep_case")
    return model


@registry.architectures("spacy-cn-lattice.BigramEmbed.v1")
def BigramEmbed(
    *, width: int = 32, min_count: int = 2, n_spare_rows: int = 0, id_dropout: float = 0.3
) -> Feature:
    """Embed each character together with the next. The arguments are those of CharEmbed."""
    return Embed("bigram_embed", _get_bigrams, width, min_count, n_spare_rows, id_dropout)


@registry.architectures("spacy-cn-lattice.CharProfile.v1")
def CharProfile() -> Feature:
    """Give each character its fixed profile from the lexicon, with any pretrained vector."""
    return Model("char_profile", _forward_profile)


@registry.architectures("spacy-cn-lattice.PretrainedChars.v1")
def PretrainedChars() -> Feature:
    """Give each character its pretrained vector alone. With no vectors this adds nothing."""
    return Model("pretrained_chars", _forward_pretrained)


def get_chars(lattice: Lattice) -> np.ndarray:
    # Digits fold here and not in the normaliser, because 360 and 711 are different words.
    codes = lattice.codes.astype(np.int64)
    codes[(codes >= _ZERO) & (codes <= _NINE)] = _ZERO
    return codes


def get_following(chars: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return each character's successor, which at the end of a sequence is 0."""
    following = np.empty_like(chars)
    following[:-1] = chars[1:]
    following[offsets[1:] - 1] = 0
    return following


def _get_cased_chars(lattice: Lattice) -> np.ndarray:
    return get_chars(lattice) + (np.char.isupper(lattice.raw.view("U1")) << CODE_BITS)


def _get_bigrams(lattice: Lattice) -> np.ndarray:
    chars = get_chars(lattice)
    return chars << CODE_BITS | get_following(chars, lattice.offsets)


def close_keys(keys: np.ndarray) -> np.ndarray:
    """A last key above any other keeps every search inside the array."""
    return np.append(keys, _LAST_KEY)


def find_keys(known: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return the place of each key among closed ones, or -1."""
    rows = known.searchsorted(keys)
    rows[known[rows] != keys] = -1
    return rows


def check_keys(model: Model, keys: np.ndarray | None = None) -> int:
    """Check a layer's closed keys, and return how many it knows."""
    keys = model.attrs["keys"] if keys is None else keys
    check_array(f"{model.name}'s keys", keys, np.int64, (None,), low=0)
    if _LAST_KEY not in keys[-1:] or (np.diff(keys) <= 0).any():
        raise ValueError(f"{model.name}'s keys are out of order")
    return len(keys) - 1


def Embed(
    name: str,
    get_keys: Callable[[Lattice], np.ndarray],
    width: int,
    min_count: int,
    n_spare_rows: int,
    id_dropout: float,
    *,
    reads_segmenter: bool = False,
) -> Feature:
    """Embed whatever keys `get_keys` reads from a lattice."""
    return Model(
        name,
        _forward,
        init=_init,
        dims={"nO": width},
        params={"E": None},
        attrs={
            "traits": Traits(check=_check, width=width, reads_segmenter=reads_segmenter),
            "get_keys": get_keys,
            "keys": None,
            "min_count": Setting(min_count),
            "n_spare_rows": Setting(n_spare_rows, fixed_by="n_spare_rows"),
            "id_dropout": Setting(id_dropout),
        },
    )


def _init(model: Feature, X: ModelInput, Y: None = None) -> None:
    keys, counts = np.unique(model.attrs["get_keys"](X.lattice), return_counts=True)
    keys = keys[counts >= model.attrs["min_count"].value]
    model.attrs["keys"] = close_keys(keys)
    known = draw_weights(len(keys), model.get_dim("nO"), scale=EMBEDDING_SCALE)
    set_weights(model, "E", np.pad(known, ((0, model.attrs["n_spare_rows"].value), (0, 0))))


def _check(model: Feature, sizes: Sizes) -> None:
    attrs = model.attrs
    check_params(model, E=(check_keys(model) + attrs["n_spare_rows"].value, model.get_dim("nO")))
    if fixed := get_fixed(model):
        fixed.check(model.name, model.get_dim("nO"))
        if check_keys(model, fixed.index) != len(fixed.values):
            raise ValueError(f"{model.name}'s pretrained table does not fit its keys")
    # Format 1 does not save this setting, but the keys of capitals give it away.
    if attrs["get_keys"] is get_chars and (attrs["keys"][:-1] >> CODE_BITS).any():
        raise ValueError(f"{model.name} was trained with another `keep_case`")


def _forward(model: Feature, inputs: ModelInput, is_train: bool) -> tuple[np.ndarray, Callable]:
    attrs, n_spare = model.attrs, model.attrs["n_spare_rows"].value
    keys, known = attrs["get_keys"](inputs.lattice), attrs["keys"]
    rows, fixed = find_keys(known, keys), get_fixed(model)
    if n_spare:
        rows = np.where(rows < 0, len(known) - 1 + keys % n_spare, rows)
    fixed_rows = find_keys(fixed.index, keys) if fixed else None
    if is_train:
        hide_rows(rows, fixed_rows, attrs["id_dropout"].value)
    Y = sum_rows(get_weights(model, "E"), rows[None])
    if fixed_rows is not None:
        fixed.add_rows(Y, fixed_rows)

    def backprop(dY: np.ndarray) -> None:
        backprop_sum_rows(get_gradient(model, "E"), dY, rows[None])
        log_rows(model, rows)

    return Y, backprop


def _forward_profile(
    model: Feature, inputs: ModelInput, is_train: bool
) -> tuple[np.ndarray, Callable]:
    lexicon = inputs.lattice.lexicon
    rows = lexicon.char_rows.take(inputs.lattice.codes, mode="clip")
    return lexicon.char_profiles.take(rows, axis=0), lambda dY: None


def _forward_pretrained(
    model: Feature, inputs: ModelInput, is_train: bool
) -> tuple[np.ndarray, Callable]:
    profiles, backprop = _forward_profile(model, inputs, is_train)
    return profiles[:, N_USES if inputs.lattice.lexicon.words else 0 :], backprop
