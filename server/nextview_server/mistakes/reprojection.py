"""A few of a scene's frames, each projected into the others to count where they agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.records import DepthView, Record

_FRAMES = 6
_FRAMES_CONSIDERED = 48
_READINGS = 192  # of each frame
_TOLERANCE = 0.05  # of the depth
_SAME_AXIS = 0.02  # the largest change in an entry of the rotation, about one degree
_SAME_POSITION = 0.02  # of the distance that the cameras span
_CONTRADICTION_WEIGHT = 2
_FEWEST_VOTES = 0.05  # of a pair's readings
_GOLDEN_RATIO = 0.6180339887498949


@dataclass(frozen=True, eq=False)
class Votes:
    """(..., P) for P pairs of frames, as shares of a pair's readings. Hidden readings have no vote."""

    agreeing: np.ndarray  # the other frame has surface there too
    contradicted: np.ndarray  # the other frame has surface behind it, and so saw through it
    hidden: np.ndarray  # the other frame has surface before it

    def __getitem__(self, index: int) -> "Votes":
        return Votes(self.agreeing[index], self.contradicted[index], self.hidden[index])

    @property
    def score(self) -> np.ndarray:
        return self.agreeing - _CONTRADICTION_WEIGHT * self.contradicted

    @property
    def overlap(self) -> np.ndarray:
        return self.agreeing + self.contradicted >= _FEWEST_VOTES

    @property
    def contradicted_share(self) -> np.ndarray:
        """Of each pair's votes."""
        return self.contradicted / np.maximum(self.agreeing + self.contradicted, _FEWEST_VOTES)

    @property
    def mismatched_share(self) -> np.ndarray:
        """Of the readings that fall on the other frame's surface, those at another depth."""
        mismatched = self.contradicted + self.hidden
        return mismatched / np.maximum(self.agreeing + mismatched, _FEWEST_VOTES)


class FrameSample:
    """Up to K = 6 frames with readings, from different poses, spread over the scene's history."""

    def __init__(self, records: Sequence[Record]) -> None:
        chosen = [(record, view) for record in _spread(records) if (view := _fullest_view(record))]
        self._views = [view for _, view in chosen]
        self._points = np.array([_sensor_points(view) for view in self._views])  # (K, readings, 3)
        self.world_from_sensors = np.array([record.world_from_sensor for record, _ in chosen])
        self.pairs = np.transpose(np.triu_indices(len(chosen), 1))  # (P, 2) frame numbers

    @property
    def range_m(self) -> float:
        """The usual distance from a sensor to its readings."""
        return float(np.median(np.linalg.norm(self._points, axis=-1)))

    def votes(self, world_from_sensors: np.ndarray, depth_factors: np.ndarray, stride: int = 1) -> Votes:
        """(F, P): with these poses and each of F factors on all depth, for every stride-th reading."""
        rotations, positions = world_from_sensors[:, :3, :3], world_from_sensors[:, :3, 3]
        rays = self._points[:, ::stride] @ rotations.transpose(0, 2, 1)
        shares = np.empty((3, len(depth_factors), len(rays), len(rays)))
        for frame, view in enumerate(self._views):
            world_from_camera = rotations[frame] @ view.sensor_from_camera
            # Dividing the baselines by a factor is the same as multiplying every depth by it.
            baselines = (positions - positions[frame]) @ world_from_camera / depth_factors[:, None, None]
            ratios = _depth_ratios(view, rays @ world_from_camera, baselines)
            shares[0, :, frame] = (np.abs(ratios - 1) <= _TOLERANCE).mean(-1)
            # +inf has no vote, as sensors also give it for dark and shiny surfaces.
            shares[1, :, frame] = ((ratios > 1 + _TOLERANCE) & (ratios < np.inf)).mean(-1)
            shares[2, :, frame] = ((ratios < 1 - _TOLERANCE) & (ratios > 0)).mean(-1)
        first, second = self.pairs.T
        return Votes(*(shares[..., first, second] + shares[..., second, first]) / 2)


def span_m(world_from_sensors: np.ndarray) -> float:
    """The diagonal of the box around the sensors' positions."""
    return float(np.linalg.norm(np.ptp(world_from_sensors[:, :3, 3], axis=0)))


def _spread(records: Sequence[Record]) -> list[Record]:
    """A camera that stood still counts once, with its newest frame."""
    considered = _evenly(records, _FRAMES_CONSIDERED)
    if not considered:
        return []
    poses = np.array([record.world_from_sensor for record in considered])
    changes = np.abs(poses[:, None, :3] - poses[:, :3])
    same = (changes[..., :3].max((2, 3)) <= _SAME_AXIS) & (
        changes[..., 3].max(2) <= _SAME_POSITION * span_m(poses)
    )
    kept: list[int] = []
    for row in reversed(range(len(poses))):
        if not same[row, kept].any():
            kept.insert(0, row)
    return _evenly([considered[row] for row in kept], _FRAMES)


def _evenly(records: Sequence[Record], count: int) -> list[Record]:
    return [records[round(row)] for row in np.linspace(0, len(records) - 1, min(count, len(records)))]


def _has_reading(view: DepthView) -> np.ndarray:
    return (view.depth_m > 0) & (view.depth_m < np.inf)


def _fullest_view(record: Record) -> DepthView | None:
    counts = [np.count_nonzero(_has_reading(view)) for view in record.views]
    return record.views[np.argmax(counts)] if any(counts) else None


def _sensor_points(view: DepthView) -> np.ndarray:
    """(readings, 3). Golden-ratio steps spread them out, where a stride could stay in one column."""
    pixels, camera = np.flatnonzero(_has_reading(view)), view.camera
    steps = np.arange(_READINGS) * _GOLDEN_RATIO % 1
    v, u = np.divmod(pixels[(steps * len(pixels)).astype(int)], camera.width)
    z = view.depth_m[v, u]
    points = np.stack([(u - camera.cx) / camera.fx * z, (v - camera.cy) / camera.fy * z, z], -1)
    return points @ view.sensor_from_camera.T


def _depth_ratios(view: DepthView, rays: np.ndarray, baselines: np.ndarray) -> np.ndarray:
    """(F, K, n): the view's depth over that of each point `baselines` (F, K, 3) + `rays` (K, n, 3), or 0."""
    camera = view.camera
    with np.errstate(all="ignore"):
        x, y, z = (
            rays[..., axis].astype(np.float32) + baselines[..., axis, None].astype(np.float32)
            for axis in range(3)
        )
        u = np.rint(x / z * float(camera.fx) + float(camera.cx))
        v = np.rint(y / z * float(camera.fy) + float(camera.cy))
        inside = (z > 0) & (u >= 0) & (u < camera.width) & (v >= 0) & (v < camera.height)
        pixels = np.where(inside, v * camera.width + u, 0).astype(np.intp)
        return np.where(inside, view.clear_m.ravel()[pixels] / z, 0)
