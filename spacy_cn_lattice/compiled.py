"""Compiling loops with numba, and checking the arrays that they will read with no bounds."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. Infinities keep their meaning: the CRF uses them.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: FunctionT) -> FunctionT:
    """Compile on first use, on one thread and without the GIL.

    numba's cache notices changes to a kernel's own file only, so a kernel calls no kernel from
    another file.
    """
    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:
        # Neither the package nor HOME is writable, so each process compiles for itself.
        return numba.njit(**options)(function)


def check_array(
    name: str,
    array: Any,
    dtype: type,
    shape: tuple[int | None, ...],
    *,
    low: float = -np.inf,
    below: float = np.inf,
) -> None:
    """Raise ValueError unless the array is as described, and finite. None stands for any size."""
    if not isinstance(array, np.ndarray) or array.dtype != dtype or array.ndim != len(shape):
        raise ValueError(f"{name} is not an array of {dtype.__name__} with {len(shape)} axes")
    if any(size not in (None, found) for size, found in zip(shape, array.shape, strict=True)):
        raise ValueError(f"{name} has the shape {array.shape}, and needs {shape}")
    if array.size and not (-np.inf < array.min() >= low and array.max() < below):
        raise ValueError(f"{name} holds numbers from {array.min()} to {array.max()}, out of range")
