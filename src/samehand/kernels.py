"""The one way that loops are compiled, and the cores that run them."""

import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a loop over plain arrays, once for each machine.

    Kernels release the GIL and run under our own threads: numba's `parallel=True` aborts under
    threads and after a fork. Sums may be reordered, so that they vectorise. Where the package is
    read-only, numba keeps the compiled code in the user's cache folder.
    """
    compile_ = numba.njit(
        nogil=True, cache=True, fastmath={"reassoc", "contract"}, error_model="numpy"
    )
    return cast(Function, compile_(function))


def usable_cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
