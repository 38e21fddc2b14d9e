"""The level surfaces among some points: floors, table tops and shelves. Lengths are in viewing distances."""

import itertools

import numpy as np

from nextview_models.mapping.supports import Support

_MOST_LEVELS, _MOST_POINTS, _FEWEST_POINTS = 3, 3000, 20
_BAND = 0.02
# A scene's up may be some degrees off, so these slopes along x and y are all tried.
_SLOPES = np.array(list(itertools.product(np.linspace(-0.14, 0.14, 9), repeat=2)))
_THINNEST, _THICKEST, _SIGMAS = 0.005, 0.025, 4.5
_SIGMA_PER_MEDIAN = 1.48  # of the absolute values of a normal distribution
_PROMINENCE = 3  # a level holds this many times the points just above it. A slice of a wall does not


def find_levels(points: np.ndarray, below: float) -> list[Support]:
    """Under that height, among (n, 3) points that are spread evenly by area. The highest comes first."""
    points = points[:: len(points) // _MOST_POINTS + 1].astype(np.float64)
    levels: list[Support] = []
    left = points[points[:, 2] < below]
    for _ in range(_MOST_LEVELS):
        if len(left) < _FEWEST_POINTS:
            break
        level = _fit(left, _fullest_band(left))
        on = np.abs(level.heights(left)) <= level.thickness
        just_above = np.abs(level.heights(points) - 2 * level.thickness) < level.thickness
        # What is left of a low object can make a thick band that takes in the floor again.
        distinct = all(abs(level.plane[3] - other.plane[3]) > level.thickness for other in levels)
        if distinct and on.sum() >= max(_FEWEST_POINTS, _PROMINENCE * just_above.sum()):
            levels.append(level)
        left = left[~on]
    return sorted(levels, key=lambda level: level.plane[3])


def _fullest_band(points: np.ndarray) -> np.ndarray:
    """(n,) bool: the nearly level slab that holds most points, by a Hough transform."""
    heights = points[:, 2] - _SLOPES @ points[:, :2].T
    bands = ((heights - heights.min()) / _BAND).astype(int)
    count = bands.max() + 1
    votes = np.bincount((bands + count * np.arange(len(_SLOPES))[:, None]).ravel())
    slope, band = divmod(votes.argmax(), count)
    return bands[slope] == band


def _fit(points: np.ndarray, kept: np.ndarray) -> Support:
    """Least squares on the `kept` points, and again on those that lie near the result."""
    across = np.c_[points[:, :2], np.ones(len(points))]
    for _ in range(4):
        a, b, c = np.linalg.lstsq(across[kept], points[kept, 2], rcond=None)[0]
        off = np.abs(points[:, 2] - across @ (a, b, c))
        sigma = _SIGMA_PER_MEDIAN * np.median(off[kept])
        thickness = float(np.clip(_SIGMAS * sigma, _THINNEST, _THICKEST))
        kept = off <= max(thickness, off.min())
    return Support(np.array([-a, -b, 1, -c]), thickness)
