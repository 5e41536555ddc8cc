"""Compiling pixel loops with Numba. It takes a second to load, so import this only where it is used."""

from collections.abc import Callable
from typing import Any

from numba import njit

# "nnan" lets minima and maxima be vectorised. A compiled function therefore cannot test for NaN.
FAST_MATH = {"contract", "nnan", "nsz", "reassoc"}


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function at its first call, to machine code that releases the GIL.

    The code is cached beside the module, or else in the user's cache folder. Where neither can be
    written, as in a cluster's read-only container, each process compiles it again.

    Args:
        function: A function of arrays and numbers that Numba can compile.

    Returns:
        The compiled function.
    """
    options: dict[str, Any] = {"nogil": True, "fastmath": FAST_MATH, "error_model": "numpy"}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Numba found no folder that it can write
        return njit(**options)(function)
