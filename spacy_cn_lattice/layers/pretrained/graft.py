"""Starting a model from a pretrained encoder. The model's lexicon may differ from the encoder's."""

import warnings
from dataclasses import replace
from itertools import product, zip_longest

import numpy as np
from thinc.api import Model

from ...kernels.matmul import matmul
from ...lexicon.table import Lexicon
from ...lexicon.trie import SEPARATOR
from ..features.words import lay_out_rows
from ..ops import get_weights, set_weights
from ..settings import Setting
from ..tagger import get_encoder, get_features, get_lexicon, measure_features
from ..traits import get_traits
from .fixed import FixedTable, get_fixed

# A feature that the encoder never saw starts this quietly.
_NEW_FEATURE_SCALE = 0.3


def find_misfit(chars: Model, source: Model) -> str | None:
    """Say why the encoder's weights cannot go into the model, if they cannot."""
    features = _by_table(chars)
    pairs = [(features.get(table), layer) for table, layer in _by_table(source).items()]
    for layer, wanted in [*pairs, *_pair_encoders(chars, source)]:
        if _describe(layer) != _describe(wanted):
            return f"it has {_describe(wanted)}, where the model has {_describe(layer)}"
    return None


def graft(chars: Model, source: Model) -> None:
    """Replace the random weights of a model that is newly initialized, and that fits."""
    features, W = _by_table(chars), _NEW_FEATURE_SCALE * get_weights(chars, "W")
    inputs, given = _split_rows(W, chars), _split_rows(get_weights(source, "W"), source)
    for table, layer in _by_table(source).items():
        inputs[features[table]][:] = given[layer]
    # Either may lack the typed names, or have them at another width, and the rest still fits.
    for own, trained in product(inputs, given):
        if get_traits(trained).reads_names and _describe(own) == _describe(trained):
            inputs[own][:] = given[trained]
            set_weights(own, "E", get_weights(trained, "E").copy())
    graft_tables(chars, source)
    set_weights(chars, "W", W)
    set_weights(chars, "b", get_weights(source, "b").copy())
    for layer, trained in _pair_encoders(chars, source):
        for name in trained.param_names:
            set_weights(layer, name, get_weights(trained, name).copy())


def graft_tables(chars: Model, source: Model) -> None:
    """Start every table of a newly initialized model from the encoder's, whatever its width."""
    tables = _by_table(source)
    for layer in chars.walk():
        if table := get_traits(layer).table:
            set_weights(layer, "E", E := np.zeros_like(get_weights(layer, "E")))
            trained = _fit_width(tables[table], E.shape[1])
            layer.attrs["fixed"] = get_fixed(trained)
            if table == "words":
                _graft_words(layer, get_lexicon(chars), trained, get_lexicon(source))


def is_pretrained(chars: Model) -> bool:
    return any(map(get_fixed, chars.walk()))


def _fit_width(feature: Model, width: int) -> Model:
    """Keep the directions in which the feature's table varies most, or add empty columns."""
    fixed = get_fixed(feature)
    if width == fixed.values.shape[1]:
        return feature
    table, fitted = fixed.values.astype(np.float32), feature.copy()
    axes = np.linalg.eigh(matmul(table.T, table))[1][:, ::-1][:, :width]
    axes = np.pad(axes, ((0, 0), (0, width - axes.shape[1])))
    fitted.attrs["fixed"] = FixedTable.quantize(fixed.index, fixed.step * matmul(table, axes))
    for name in feature.param_names:
        set_weights(fitted, name, matmul(get_weights(feature, name), axes))
    return fitted


def _by_table(chars: Model) -> dict[str, Model]:
    return {table: layer for layer in get_features(chars) if (table := get_traits(layer).table)}


def _pair_encoders(chars: Model, source: Model) -> list[tuple[Model, Model]]:
    return list(zip_longest(get_encoder(chars).walk(), get_encoder(source).walk()))


def _describe(layer: Model | None) -> str:
    """Name a layer with all that its pretrained weights depend on."""
    if layer is None:
        return "nothing"
    settings = [
        f"{setting.fixed_by} {setting.value[-1] if name == 'shifts' else setting.value}"
        for name, setting in layer.attrs.items()
        if isinstance(setting, Setting) and setting.fixed_by and name != "n_spare_rows"
    ]
    widths = {f"width {layer.maybe_get_dim(dim)}" for dim in layer.dim_names}
    return f"{layer.name} ({', '.join([*sorted(widths), *settings])})"


def _split_rows(W: np.ndarray, chars: Model) -> dict[Model, np.ndarray]:
    """Return a view of the rows that read each feature."""
    parts = np.split(W, np.cumsum(measure_features(chars))[:-1])
    return dict(zip(get_features(chars), parts, strict=True))


def _graft_words(feature: Model, lexicon: Lexicon, source: Model, known: Lexicon) -> None:
    places = _find_words(lexicon, known)
    if (share := (places >= 0).sum() / len(known.tags)) < 0.4:
        warnings.warn(
            f"The lexicon has only {share:.0%} of the words that the encoder was pretrained with. "
            'For the best accuracy, keep "jieba" and "pkuseg" in `lexicon`, beside your own lists.',
            stacklevel=2,
        )
    fixed = get_fixed(source)
    feature.attrs["fixed"] = replace(fixed, index=fixed.index[places])
    if "none" in feature.param_names:
        set_weights(feature, "none", get_weights(source, "none").copy())
    E, trained = get_weights(feature, "E"), get_weights(source, "E")
    rows, trained_rows = lay_out_rows(lexicon), lay_out_rows(known)
    E[rows[2] : rows[4]] = trained[trained_rows[2] : trained_rows[4]]
    # Each lexicon numbers its tags and sources anew. One takes the mean vector that its words had.
    for i, name in enumerate(["tags", "sources"]):
        vectors = trained[trained_rows[i] : trained_rows[i + 1]]
        counts = np.zeros((rows[i + 1] - rows[i], len(vectors)))
        # An unlisted word has little say, so that adding a long list leaves the rest as it was.
        weights = np.where(places < 0, 1e-6, 1.0)
        np.add.at(counts, (getattr(lexicon, name), getattr(known, name)[places]), weights)
        E[rows[i] : rows[i + 1]] = counts @ vectors / (counts.sum(axis=1, keepdims=True) + 1e-12)


def _find_words(lexicon: Lexicon, known: Lexicon) -> np.ndarray:
    """Return each word's number in the known lexicon, or -1, which stands for an added word."""
    if lexicon.words == known.words:
        return np.append(np.arange(len(known.tags) - 1), -1)
    numbers = {word: i for i, word in enumerate(known.words.split(SEPARATOR)[:-1])}
    return np.array([numbers.get(word, -1) for word in lexicon.words.split(SEPARATOR)])
