"""In-place products from SciPy's BLAS, on blocks of row-major float64 matrices.

`scipy.linalg.blas` would copy each block and hold the GIL, which stalls a server for the length of a cull,
and NumPy cannot update one triangle in place. So this calls the pointers that SciPy exports for Cython.
Fortran reads a row-major matrix as its transpose: its lower triangle is our upper one.
"""

import ctypes
import functools
import math
from collections.abc import Callable

import numpy as np
from numba.extending import get_cython_function_address

from nextview_models.culling import threads

_LEAST_SHARE = 6e6  # multiplications that are worth waking a thread for
_MOST_SHARE = 1e8  # so that a thread on a busy core holds up little


def add_gram(rows: np.ndarray, sign: float, factor: np.ndarray) -> None:
    """rows += sign * (factor^T factor)[:m], on and above the diagonal, for shapes (m, n) and (b, n)."""
    (m, n), b = rows.shape, len(factor)

    def update(band: slice) -> None:
        top, end = band.start, band.stop
        if end > top:
            _call("dsyrk", b"L", b"N", end - top, b, sign, factor[:, top:], 1.0, rows[band, top:])
        add_product(rows[band, end:], sign, factor[:, band], factor[:, end:])

    if m and b:
        area = m * (n - m / 2)
        shares = min(threads.CORES, 1 + int(area * b / _LEAST_SHARE))
        if shares > 1:
            shares = max(shares, int(area * b / _MOST_SHARE))
        tops = [round(n - math.sqrt(n * n - 2 * area * share / shares)) for share in range(shares)]
        threads.share_out(update, list(map(slice, tops, [*tops[1:], m])))


def add_product(rows: np.ndarray, sign: float, left: np.ndarray, right: np.ndarray) -> None:
    """rows += sign * left^T right, for shapes (m, n), (b, m) and (b, n)."""
    if rows.size:
        _call("dgemm", b"N", b"T", rows.shape[1], len(rows), len(left), sign, right, left, 1.0, rows)


def premultiply(lower: np.ndarray, rows: np.ndarray) -> None:
    """rows = lower @ rows, for a lower triangular matrix."""
    _call("dtrmm", b"R", b"U", b"N", b"N", rows.shape[1], len(rows), 1.0, np.ascontiguousarray(lower), rows)


def _call(name: str, *arguments: bytes | float | np.ndarray) -> None:
    pointers: list[object] = []
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            if argument.dtype != np.float64 or (argument.shape[1] > 1 and argument.strides[1] != 8):
                raise TypeError("BLAS needs rows of adjacent float64")
            pitch = max(argument.strides[0] // 8, argument.shape[1])
            pointers += [argument.ctypes.data, ctypes.byref(ctypes.c_int(pitch))]
        elif isinstance(argument, bytes):
            pointers.append(argument)
        else:
            number = ctypes.c_int(argument) if isinstance(argument, int) else ctypes.c_double(argument)
            pointers.append(ctypes.byref(number))
    _routine(name, len(pointers))(*pointers)


@functools.cache
def _routine(name: str, arguments: int) -> Callable[..., None]:
    address = get_cython_function_address("scipy.linalg.cython_blas", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)
