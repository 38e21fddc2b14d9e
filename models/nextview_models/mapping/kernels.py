"""How the loops over pixels, readings and cells are compiled."""

import numba

# Infinity and NaN carry meaning in depth images, so the fast-math flags that rule them out stay off.
kernel = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "reassoc", "nsz"}
)
