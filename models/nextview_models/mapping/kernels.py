"""How the loops over pixels, readings and cells are compiled."""

from typing import Any

import numba

# Infinity and NaN carry meaning in depth images, so the fast-math flags that rule them out stay off.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "arcp", "reassoc", "nsz"},
}

kernel = numba.njit(**_OPTIONS)
# For a step of an inner loop that takes arrays, as passing those costs more than the step.
inlined = numba.njit(inline="always", **_OPTIONS)
