"""The decorator for loops that numba compiles."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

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
