"""Readings as oriented, weighted samples of a surface, ready to be meshed."""

import numpy as np
from scipy.spatial import cKDTree

from nextview_models.mapping import readings as column
from nextview_models.scanning.clusters import cube_keys

# A sample is a row of a position, a normal and a pitch, as a reading is, and then a weight.
POSITION, NORMAL, PITCH, WEIGHT, COLUMNS = slice(0, 3), slice(3, 6), column.PITCH, column.DENSITY, 8

_RIM_PITCHES = 4
_GRAZING_COSINE, _LEAST_COSINE = 0.6, 0.1
_NEXT_ROW_WITHIN = 0.45  # of the gap between rows, from where the next is expected
_BETWEEN = np.array([0.25, 0.5, 0.75])[:, None, None]


def samples_of(readings: np.ndarray, eye: np.ndarray) -> np.ndarray:
    """(n, COLUMNS), from one frame's readings of a surface."""
    samples = readings[:, :COLUMNS].astype(np.float64)
    has_normal = samples[:, NORMAL].any(1)
    oriented, lone = samples[has_normal], samples[~has_normal]
    tree = cKDTree(oriented[:, POSITION])
    # A reading with no normal is taken to face its camera. That is right for a wire or a sparse cloud, but
    # at the rim of a surface it would raise a spike.
    lone = lone[tree.query(lone[:, POSITION])[0] > _RIM_PITCHES * lone[:, PITCH]]
    lone[:, NORMAL] = unit(eye - lone[:, POSITION])
    return np.concatenate([oriented, lone, _between_rows(oriented, tree, eye)])


def pooled(samples: np.ndarray, side: float) -> np.ndarray:
    """The weighted mean in each cube. Samples that face different ways stay apart, as on a thin sheet."""
    normals = samples[:, NORMAL]
    axis = np.abs(normals).argmax(1)
    way = 2 * axis + (normals[np.arange(len(normals)), axis] > 0)
    pool = np.unique(cube_keys(samples[:, POSITION], side) * 8 + way, return_inverse=True)[1]
    weights = samples[:, WEIGHT] + 1e-30
    total = np.bincount(pool, weights)
    means = [np.bincount(pool, weights * values) / total for values in samples[:, :WEIGHT].T]
    return np.stack([*means, total], 1)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-30)


def _between_rows(samples: np.ndarray, tree: cKDTree, eye: np.ndarray) -> np.ndarray:
    """A grazing view reads a surface in rows, pitch / cosine apart. These samples join each to the next."""
    rays = unit(samples[:, POSITION] - eye)
    cosines = -(rays * samples[:, NORMAL]).sum(1)
    grazing = cosines < _GRAZING_COSINE
    near, gaps = samples[grazing], samples[grazing, PITCH] / np.maximum(cosines[grazing], _LEAST_COSINE)
    away = unit(rays[grazing] + cosines[grazing, None] * near[:, NORMAL])  # the ray, along the surface
    misses, rows = tree.query(near[:, POSITION] + gaps[:, None] * away)
    found = misses < _NEXT_ROW_WITHIN * gaps
    near, far = near[found], samples[rows[found]]
    between = (near + _BETWEEN * (far - near)).reshape(-1, COLUMNS)
    between[:, WEIGHT] /= len(_BETWEEN)
    return between
