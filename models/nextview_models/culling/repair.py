"""Mending a similarity matrix that is not positive semi-definite."""

import numpy as np

_MOST_NEGATIVE = 0.5


def clip_spectrum(kernel: np.ndarray) -> tuple[np.ndarray, str]:
    """A positive semi-definite kernel with a unit diagonal near `kernel`, and what was done in words."""
    values, vectors = np.linalg.eigh(kernel, "U")
    factor = vectors[:, values > 0] * np.sqrt(values[values > 0])
    factor /= np.linalg.norm(factor, axis=1, keepdims=True)
    return np.triu(
        factor @ factor.T
    ), f"clipped {np.sum(values < 0)} negative eigenvalues (lowest {values[0]:.2g})"
