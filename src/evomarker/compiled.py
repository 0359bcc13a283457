"""How every numba kernel is compiled: serial, cached, and without the GIL."""

from collections.abc import Callable
from math import prod
from typing import Any, TypeVar, cast

import numba
import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, and so vectorised. NaN and infinity keep their meaning.
VECTOR_MATH = {"reassoc", "contract", "nsz"}
# For kernels that allocate nothing. Without reference counts, a view of an array is free.
BARE = {"_nrt": False}
# For those of them that only other kernels call, and for the small ones within hot loops.
PRIVATE = {**BARE, "no_cpython_wrapper": True}
INLINED = {**PRIVATE, "forceinline": True}


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile a function on its first call. `options` are those of `numba.njit`."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def compile_lazily(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, **options)(function))
        except RuntimeError:  # Neither the install nor the home folder can hold a cache.
            return cast(Function, numba.njit(**options)(function))

    return compile_lazily


def aligned(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    n_bytes = prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(n_bytes + 64, np.uint8)
    return np.ndarray(shape, dtype, room, offset=-room.ctypes.data % 64)
