"""Simulated keyframe sequences: a camera that moves through a plane of landmarks."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

PATHS = ("laps", "corridor", "wander")

_RANGE_M = 4.0
_LANDMARKS_PER_M2 = 25
_HALF_ANGLE = np.radians(40)
_DETECTED = 0.92


@dataclass(frozen=True, eq=False)
class Sequence:
    landmarks: list[np.ndarray]  # the ids that each view sees
    descriptors: np.ndarray  # (n, d) float64 unit vectors, as from a place-recognition network

    @property
    def kernel(self) -> np.ndarray:
        return self.descriptors @ self.descriptors.T


def simulate(views: int, path: str = "laps", seed: int = 0, dimensions: int = 1024) -> Sequence:
    """Views are about 10 cm apart, at a pace that varies tenfold. Unrelated descriptors are 0.3 alike."""
    rng = np.random.default_rng(seed)
    places = _places(path, views, rng)
    low, high = places.min(0) - _RANGE_M, places.max(0) + _RANGE_M
    points = rng.uniform(low, high, (int(_LANDMARKS_PER_M2 * (high - low).prod()), 2))
    landmarks = []
    nearby = KDTree(points).query_ball_point(places, _RANGE_M)
    for place, forward, near in zip(places, _unit(np.gradient(places, axis=0)), nearby, strict=True):
        in_view = _unit(points[near] - place) @ forward > np.cos(_HALF_ANGLE)
        landmarks.append(np.array(near)[in_view & (rng.random(len(near)) < _DETECTED)])
    seen = incidence(landmarks)
    own = _unit(seen @ rng.standard_normal((seen.shape[1], dimensions), np.float32))
    return Sequence(landmarks, _unit(0.7**0.5 * own + (0.3 / dimensions) ** 0.5))


def incidence(landmarks: list[np.ndarray]) -> sparse.csr_array:
    """(views, distinct landmarks): 1 where the view sees the landmark."""
    columns = np.unique(np.concatenate(landmarks), return_inverse=True)[1]
    rows = np.repeat(np.arange(len(landmarks)), [len(seen) for seen in landmarks])
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), (len(landmarks), columns.max() + 1))


def _places(path: str, views: int, rng: np.random.Generator) -> np.ndarray:
    steps = 0.08 * np.exp(1.15 * np.sin(np.arange(views) / 17 + rng.uniform(0, 7)))
    metres = steps.cumsum()
    if path == "laps":
        radius = 5 + 0.6 * np.sin(metres / 3.7)
        return (radius * [np.cos(metres / 5), np.sin(metres / 5)]).T
    if path == "corridor":
        return np.c_[metres, np.sin(metres / 3)]
    heading = (steps * (0.15 + 0.5 * np.sin(metres / 2.3 + rng.normal(0, 0.1, views).cumsum()))).cumsum()
    return (steps * [np.cos(heading), np.sin(heading)]).T.cumsum(0)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
