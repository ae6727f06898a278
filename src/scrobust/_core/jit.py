"""The one way in which kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _compile(function: _Function, **options: Any) -> _Function:
    # Kernels are serial and release the GIL: threads come from `parallel`, so sums never depend on their number.
    # The first call compiles them. That is much sooner done if the caller makes their arrays, and they call no
    # large kernel.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable for the cache
        return numba.njit(**options)(function)


def kernel(function: _Function) -> _Function:
    """Compile with strict floating-point rules."""
    return _compile(function)


def vector_kernel(function: _Function) -> _Function:
    """Compile with sums free to be reordered into SIMD lanes. NaN and infinity keep their meaning."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})
