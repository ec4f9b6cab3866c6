"""How the solvers are compiled and cached, and how they call a system's machine code."""

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba.extending
import numpy as np
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

from pipeline.cache import cache_folder
from pipeline.dynamics.machine_code import SIGNATURE

# Kernels allocate nothing, so they can do without reference counts. Of fastmath they take only fused
# multiply-adds: the rest assumes that nothing diverges, and sums in an order that depends on the width.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}, "_nrt": False}
_CACHE_LINE = 64
# numba's own annotations lack its lower-level options.
_numba: Any = numba
intrinsic: Callable[[Callable[..., Any]], Any] = _numba.extending.intrinsic

_INNER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
kernel: Callable[[Callable[..., Any]], Any] = _numba.njit(**_INNER)
# A call passes a block as some fifty numbers, which is felt in a kernel that is short and often called.
inlined: Callable[[Callable[..., Any]], Any] = _numba.njit(**_INNER, forceinline=True)


class _Cache(FunctionCache):
    """Loads without numba's library of implementations, which imports SciPy and only compiling needs."""

    def load_overload(self: Any, signature: Any, context: Any) -> Any:
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def entry_point(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that Python calls: it releases the GIL, and is cached in the user's cache folder."""
    # numba only notices edits to the entry point's own file, not to the kernels that it calls.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    folder = cache_folder(f"solvers/{hashlib.sha256(sources).hexdigest()[:16]}")
    with global_compiler_lock:
        users_choice, _numba.config.CACHE_DIR = _numba.config.CACHE_DIR, str(folder)
        dispatcher = _numba.njit(**_OPTIONS, nogil=True, no_cfunc_wrapper=True)(function)
        dispatcher._cache = _Cache(function)
        _numba.config.CACHE_DIR = users_choice
    ready = set()

    def call(*arguments: Any) -> Any:
        variant = tuple(map(type, arguments))
        if variant not in ready:
            # Two processes that add different variants at once could get each other's code.
            with FileLock(folder / f"{function.__name__}.lock"):
                dispatcher.compile(tuple(map(numba.typeof, arguments)))
            ready.add(variant)
        return dispatcher(*arguments)

    return call


def core_count() -> int:
    return _numba.config.NUMBA_NUM_THREADS


def aligned(shape: tuple[int, ...]) -> np.ndarray:
    """Zeros that begin on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    room = np.zeros(size + _CACHE_LINE // 8)
    first = -room.ctypes.data % _CACHE_LINE // 8
    return room[first : first + size].reshape(shape)


@intrinsic
def call_field(
    _: Any, address: Any, time: Any, states: Any, parameters: Any, out: Any, width: Any, tangents: Any
) -> Any:
    """Calls the MachineFunction at `address` on contiguous arrays."""

    def write(context: Any, builder: Any, signature: Any, values: Any) -> None:
        arrays = [context.make_array(signature.args[i])(context, builder, values[i]).data for i in (2, 3, 4)]
        kinds = [values[1].type, *(array.type for array in arrays), *SIGNATURE.args[4:]]
        pointer = type(SIGNATURE)(SIGNATURE.return_type, kinds).as_pointer()
        builder.call(builder.inttoptr(values[0], pointer), [values[1], *arrays, *values[5:]])

    integer = numba.int64
    return numba.void(integer, numba.float64, states, parameters, out, integer, integer), write
