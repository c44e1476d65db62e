"""The one way that loops are compiled, and the cores that run them."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

from samehand.settings import Override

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


@contextmanager
def keeping_nothing() -> Iterator[None]:
    """Within the block, what numba or Python compiles is used but not saved."""
    with _UNSAVED_KERNELS, _UNSAVED_BYTECODE:
        yield


def _swap(owner: object, name: str, value: Any) -> Any:
    previous = getattr(owner, name)
    setattr(owner, name, value)
    return previous


# numba has no setting for reading its cache without writing to it.
_UNSAVED_KERNELS = Override(partial(_swap, FunctionCache, "save_overload"), lambda *_: None)
_UNSAVED_BYTECODE = Override(partial(_swap, sys, "dont_write_bytecode"), True)


def usable_cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
