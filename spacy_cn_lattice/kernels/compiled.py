"""Compiling loops with numba, and checking the arrays that they will read with no bounds."""

import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. Infinities keep their meaning: the CRF uses them.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_NOTICE = "Compiling spacy-cn-lattice for this CPU. That takes some seconds, and is done once."


def kernel(function: FunctionT) -> FunctionT:
    """Compile on first use, on one thread and without the GIL.

    numba's cache notices changes to a kernel's own file only, so a kernel calls no kernel from
    another file.
    """
    return compile_lazily(function, fastmath=_FAST_MATH)


def compile_lazily(function: FunctionT, *, cache: bool = True, **options: Any) -> FunctionT:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=cache, **options)(function)
    except RuntimeError:
        # Neither the package nor HOME is writable, so each process compiles for itself.
        return numba.njit(**options)(function)


class SlowCompileNotice(event.Listener):
    """Tells a terminal why it waits, once our kernels have been compiling for so many seconds."""

    def __init__(self, seconds: float) -> None:
        self._seconds_left, self._started = seconds, 0.0
        self._timer: threading.Timer | None = None
        self._kernel: Any = None
        self._is_told = False

    def on_start(self, compiling: Any) -> None:
        dispatcher = compiling.data["dispatcher"]
        is_ours = (dispatcher.py_func.__module__ or "").startswith("spacy_cn_lattice.")
        if is_ours and not (self._timer or self._is_told) and sys.stderr and sys.stderr.isatty():
            self._kernel, self._started = dispatcher, time.monotonic()
            self._timer = threading.Timer(self._seconds_left, self._tell)
            self._timer.start()

    def on_end(self, compiling: Any) -> None:
        if self._timer and compiling.data["dispatcher"] is self._kernel:
            self._timer.cancel()
            self._timer = None
            self._seconds_left -= time.monotonic() - self._started

    def _tell(self) -> None:
        self._is_told = True
        print(_NOTICE, file=sys.stderr)


event.register("numba:compile", SlowCompileNotice(2.0))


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
