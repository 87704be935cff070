"""Two encoders in the place of one, or none."""

from collections.abc import Callable

from spacy.util import registry
from thinc.api import Model

from ...errors import InputError
from ..ops import Dropout
from ..traits import Traits
from ..types import Encoder, Rows


@registry.architectures("spacy-cn-lattice.Chain.v1")
def Chain(*, first: Model, second: Model) -> Encoder:
    """Feed the output of `first` to `second`, with dropout between them."""
    if first.get_dim("nO") != second.get_dim("nI"):
        raise InputError(
            f"In a Chain, {first.name} gives rows {first.get_dim('nO')} wide, but {second.name} "
            f"takes rows {second.get_dim('nI')} wide. Change a width so that they agree."
        )
    return Model(
        "chain",
        _forward,
        init=_init,
        dims={"nI": first.get_dim("nI"), "nO": second.get_dim("nO")},
        layers=[first, second],
        attrs={"traits": Traits(), "dropout_rate": 0.0},
    )


@registry.architectures("spacy-cn-lattice.NoEncoder.v1")
def NoEncoder(*, width: int = 256) -> Encoder:
    """Hand the head the features, projected to `width`, for those that hold their context."""
    return Model("no_encoder", _pass_through, dims={"nI": width, "nO": width})


def _pass_through(model: Encoder, rows: Rows, is_train: bool) -> tuple[Rows, Callable]:
    return rows, lambda d_rows: d_rows


def _init(model: Encoder, X: Rows | None = None, Y: None = None) -> None:
    first, second = model.layers
    first.initialize(X=X)
    second.initialize(X=X and X._replace(lattice=None))


def _forward(model: Encoder, rows: Rows, is_train: bool) -> tuple[Rows, Callable]:
    first, second = model.layers
    dropout = Dropout(model.attrs["dropout_rate"] if is_train else 0.0)
    middle, backprop_first = first(rows, is_train)
    output, backprop_second = second(Rows(dropout(middle.data.copy()), middle.offsets), is_train)

    def backprop(d_rows: Rows) -> Rows:
        return backprop_first(Rows(dropout(backprop_second(d_rows).data.copy()), middle.offsets))

    return output, backprop
