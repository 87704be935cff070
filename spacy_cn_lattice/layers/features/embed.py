"""Features that look a character up: embeddings of it and of its bigram, and its profile."""

import weakref
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...kernels.compiled import check_array, lean_kernel
from ...kernels.simd import prefetch
from ...lexicon.lattice import Lattice
from ...lexicon.profiles import N_USES
from ...lexicon.trie import mix_hash, place_hash
from ..ops import check_params, draw_weights, set_weights
from ..pretrained.fixed import get_fixed, look_up
from ..settings import Setting
from ..traits import Sizes, Table, Traits, get_traits
from ..types import Feature, ModelInput

EMBEDDING_SCALE = 0.1
CODE_BITS = 21
_LAST_KEY = np.iinfo(np.int64).max
_BY_CHAR = Traits(is_by_char=True, takes_threads=True)
# A hash table for each array of keys, by its id, for as long as that lives. None is ever changed.
_SLOTS: dict[int, np.ndarray] = {}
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
    model = Embed("char_embed", get_keys, width, min_count, n_spare_rows, id_dropout, "chars")
    model.attrs["traits"] = replace(get_traits(model), is_by_char=True)
    model.attrs["keep_case"] = Setting(keep_case, fixed_by="keep_case")
    return model


@registry.architectures("spacy-cn-lattice.BigramEmbed.v1")
def BigramEmbed(
    *, width: int = 32, min_count: int = 2, n_spare_rows: int = 0, id_dropout: float = 0.3
) -> Feature:
    """Embed each character together with the next. The arguments are those of CharEmbed."""
    return Embed(
        "bigram_embed", _get_bigrams, width, min_count, n_spare_rows, id_dropout, "bigrams"
    )


@registry.architectures("spacy-cn-lattice.CharProfile.v1")
def CharProfile() -> Feature:
    """Give each character its fixed profile from the lexicon, with any pretrained vector."""
    return Model("char_profile", _forward_profile, attrs={"traits": _BY_CHAR})


@registry.architectures("spacy-cn-lattice.PretrainedChars.v1")
def PretrainedChars() -> Feature:
    """Give each character its pretrained vector alone. With no vectors this adds nothing."""
    return Model("pretrained_chars", _forward_pretrained, attrs={"traits": _BY_CHAR})


def get_chars(lattice: Lattice) -> np.ndarray:
    return _make_keys(lattice, False)


def get_following(chars: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return each character's successor, which at the end of a sequence is 0."""
    following = np.empty_like(chars)
    following[:-1] = chars[1:]
    following[offsets[1:] - 1] = 0
    return following


def _get_cased_chars(lattice: Lattice) -> np.ndarray:
    return get_chars(lattice) + (np.char.isupper(lattice.raw.view("U1")) << CODE_BITS)


def _get_bigrams(lattice: Lattice) -> np.ndarray:
    return _make_keys(lattice, True)


def _make_keys(lattice: Lattice, is_pair: bool) -> np.ndarray:
    keys = np.empty(len(lattice.codes), np.int64)
    _write_keys(keys, lattice.codes, lattice.offsets, is_pair)
    return keys


@lean_kernel
def _write_keys(keys: np.ndarray, codes: np.ndarray, offsets: np.ndarray, is_pair: bool) -> None:
    for sequence in range(len(offsets) - 1):
        following = 0
        for i in range(offsets[sequence + 1] - 1, offsets[sequence] - 1, -1):
            # Digits fold here and not in the normaliser, because 360 and 711 are different words.
            code = _ZERO if _ZERO <= codes[i] <= _NINE else codes[i]
            keys[i], following = code << CODE_BITS | following if is_pair else code, code


def close_keys(keys: np.ndarray) -> np.ndarray:
    """Saved keys end with one above any other, so that even an empty table has an array."""
    return np.append(keys, _LAST_KEY)


def find_keys(known: np.ndarray, keys: np.ndarray, n_spare: int) -> np.ndarray:
    """Return the place of each key among closed ones, or else a spare place after them, or -1."""
    if (slots := _SLOTS.get(id(known))) is None:
        slots = np.full(2 * len(known) + 1, -1, np.int32)
        _probe(np.empty(len(known), np.int64), slots, known, known.copy(), 0, True)
        _SLOTS[id(known)] = slots
        weakref.finalize(known, _SLOTS.pop, id(known), None)
    rows = np.empty(len(keys), np.int64)
    _probe(rows, slots, known, keys, n_spare, False)
    return rows


@lean_kernel
def _probe(
    rows: np.ndarray,
    slots: np.ndarray,
    known: np.ndarray,
    keys: np.ndarray,
    n_spare: int,
    inserts: bool,
) -> None:
    # The first two loops have no branch, so that they wait for many keys' memory at once.
    for i in range(len(keys)):
        rows[i] = place_hash(mix_hash(0, keys[i]), len(slots))
        prefetch(slots, rows[i])
    for i in range(0 if inserts else len(keys)):
        prefetch(known, slots[rows[i]])
    for i in range(len(keys)):
        slot = rows[i]
        while slots[slot] >= 0 and known[slots[slot]] != keys[i]:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if inserts:
            slots[slot] = i
        rows[i] = slots[slot]
        if n_spare and rows[i] < 0:
            rows[i] = len(known) - 1 + keys[i] % n_spare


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
    table: Table | None = None,
    *,
    reads_segmenter: bool = False,
) -> Feature:
    """Embed whatever keys `get_keys` reads from a lattice."""
    traits = Traits(
        check=_check, width=width, reads_segmenter=reads_segmenter, table=table, takes_threads=True
    )
    return Model(
        name,
        _forward,
        init=_init,
        dims={"nO": width},
        params={"E": None},
        attrs={
            "traits": traits,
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
    attrs, fixed = model.attrs, get_fixed(model)
    keys = attrs["get_keys"](inputs.lattice)
    rows = find_keys(attrs["keys"], keys, attrs["n_spare_rows"].value)
    return look_up(model, rows[None], find_keys(fixed.index, keys, 0) if fixed else None, is_train)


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
