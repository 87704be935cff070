"""Compiling loops with numba, and checking the arrays that they will read with no bounds."""

import gc
import os
import sys
import zlib
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import is_jitted, register_jitable
from tqdm import tqdm

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. Infinities keep their meaning: the CRF uses them.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_NOTICE = "Compiling spacy-cn-lattice for this CPU. That takes some seconds, and is done once."


def kernel(function: FunctionT, fastmath: set[str] = _FAST_MATH, **options: Any) -> FunctionT:
    """Compile on first use, on one thread and without the GIL."""
    # numba's cache watches only the kernel's own file, but is kept under this name.
    checksum = _sum_inputs(function.__globals__)
    function.__qualname__ += f"_{checksum:08x}"
    dispatcher: Any = numba.njit(fastmath=fastmath, **_OPTIONS, **options)(function)
    # Where neither the package nor HOME is writable, each process compiles for itself.
    with suppress(RuntimeError):
        dispatcher._cache = _OptionalCache(function, is_lean="_nrt" in options)
    return dispatcher


def vector_kernel(function: FunctionT) -> FunctionT:
    """The same, for a function whose sums are never reordered."""
    return kernel(function, {"contract"})


def lean_kernel(function: FunctionT) -> FunctionT:
    """A vector kernel that only does arithmetic on the arrays that it is given.

    It is quicker to compile, to load and to call.
    """
    return kernel(function, {"contract"}, _nrt=False)


def vector_helper(function: FunctionT) -> FunctionT:
    """A part of such kernels, which is written into each. It allocates and returns no array."""
    options = {"no_cpython_wrapper": True, "forceinline": True, "_nrt": False, **_OPTIONS}
    # A function under `njit` would be compiled again for each constant that it is given.
    function.is_helper = True  # type: ignore[attr-defined]
    return register_jitable(fastmath={"contract"}, **options)(function)


def _sum_inputs(module: dict[str, Any]) -> int:
    """Sum what a module's kernels may compile in: its source, its constants, wherever they come
    from, and the same of each module that it takes a kernel from, or anything of `kernels`.
    """
    parts = [Path(module["__file__"]).read_bytes()]
    for name, value in sorted(module.items()):
        home = getattr(value, "__module__", None) or ""
        is_source = _is_compiled(value) or home.startswith(f"{__package__}.")
        if isinstance(value, np.ndarray):
            parts.append(value.tobytes())
        elif isinstance(value, int | float | str | tuple | np.generic) and name[:2] != "__":
            parts.append(f"{name}={value!r}".encode())
        elif is_source and home != module["__name__"]:
            parts.append(b"%d" % _sum_imported(sys.modules[home]))
    return zlib.crc32(b"".join(parts))


@cache
def _sum_imported(module: ModuleType) -> int:
    return _sum_inputs(vars(module))


def _is_compiled(value: Any) -> bool:
    return is_jitted(value) or (isinstance(value, FunctionType) and hasattr(value, "is_helper"))


class _OptionalCache(FunctionCache):
    """A damaged file or a full disk costs a compile, and no more."""

    def __init__(self, function: Any, *, is_lean: bool) -> None:
        super().__init__(function)
        self.is_lean = is_lean

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            if self.is_lean:
                # numba would first import all that it can compile, SciPy's linear algebra too,
                # and compile its own runtime.
                return self._load_overload(sig, target_context)
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling can raise anything.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # Saving first reads the index, which is still damaged if it could not be replaced.
        with suppress(Exception):
            super().save_overload(sig, data)


def hold_at_fork(lock: Any) -> Any:
    """Have a fork wait for the lock. A child would never get one that another thread held."""
    if hasattr(os, "register_at_fork"):
        release = lock.release
        os.register_at_fork(before=lock.acquire, after_in_parent=release, after_in_child=release)
    return lock


# Locks are taken in the reverse order of these calls, so a thread may compile under any other.
hold_at_fork(global_compiler_lock)


class CompileProgress(event.Listener):
    """Shows a terminal why it waits, on a line that goes when the kernel is compiled.

    It also pauses the garbage collector, whose passes would take a fifth of the time.
    """

    def __init__(self) -> None:
        self._outermost: Any = None
        self._undoing = ExitStack()

    def on_start(self, compiling: Any) -> None:
        dispatcher = compiling.data["dispatcher"]
        is_ours = (dispatcher.py_func.__module__ or "").startswith("spacy_cn_lattice.")
        if not is_ours or self._outermost is not None:
            return
        self._outermost = dispatcher
        if gc.isenabled():
            gc.disable()
            self._undoing.callback(gc.enable)
        if sys.stderr and sys.stderr.isatty():
            self._undoing.enter_context(tqdm(desc=_NOTICE, bar_format="{desc}", leave=False))

    def on_end(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] is self._outermost:
            self._outermost = None
            self._undoing.close()


event.register("numba:compile", CompileProgress())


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
