"""A depth view as a target's lattice sees it, and how far any point lies in front of its readings.

All lengths are in the lattice's unit.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextview_models.mapping.kernels import kernel
from nextview_models.mapping.lattice import CELLS, Lattice
from nextview_models.mapping.records import BODY, DepthView

# In place of a distance, for a point of which a frame says nothing.
OUT_OF_VIEW = np.float32(-4e9)  # outside the image or the range, or behind the robot's own body
UNREAD = np.float32(-2e9)  # in view, and the pixel returned no depth
_HIDDEN_BY_BODY = -1.0  # in place of a depth
ENDLESS = np.float32(1e9)  # the pixel read +inf
# Space counts as firmly free only if all rays this near to it pass too. That allows for an error of pose.
FIRM_MARGIN = 0.035
_WIDEST_WINDOW_PX = 6


@dataclass(frozen=True, eq=False)
class Frame:
    view: DepthView
    pose: np.ndarray  # (3, 4) float32 lattice-from-camera
    lens: np.ndarray  # float32 fx, fy, cx, cy, the near and far limits, and lattice units per metre
    trusts_infinity: bool = True  # if not, +inf is taken for no reading

    @classmethod
    def of(cls, view: DepthView, lattice_from_sensor: np.ndarray, lattice: Lattice) -> "Frame":
        camera, per_m, pose = view.camera, 1 / lattice.unit_m, lattice_from_sensor.copy()
        pose[:, :3] = lattice_from_sensor[:, :3] @ view.sensor_from_camera
        limits = camera.min_depth_m * per_m, camera.max_depth_m * per_m
        return cls(
            view, pose, np.array([camera.fx, camera.fy, camera.cx, camera.cy, *limits, per_m], np.float32)
        )

    @cached_property
    def pitch(self) -> float:
        """The distance between neighbouring pixels at the target, or at the end of the range."""
        return min(math.hypot(*self.pose[:, 3]), float(self.lens[5])) / float(self.lens[0])

    @cached_property
    def clear_m(self) -> np.ndarray:
        """How far each pixel's ray ran free, with lone holes closed."""
        clear = _close_holes(self.view.clear_m)
        if not self.trusts_infinity:
            clear[np.isinf(clear)] = 0
        if self.view.labels is not None:
            clear[self.view.labels == BODY] = _HIDDEN_BY_BODY
        return clear

    @cached_property
    def firmly_clear_m(self) -> np.ndarray:
        """How far all the rays around each pixel ran free."""
        radius = round(min(max(FIRM_MARGIN / max(self.pitch, 1e-9), 1), _WIDEST_WINDOW_PX))
        return _least_around(self.clear_m, radius)

    def read_cells(self, ahead: np.ndarray, axes: np.ndarray, clear_m: np.ndarray) -> None:
        """Where `ahead` (CELLS cubed) is still OUT_OF_VIEW, writes the depth read less that of the cell."""
        _read_cells(ahead, axes, clear_m, self.lens, self.pose)

    def read_points(self, points: np.ndarray, clear_m: np.ndarray) -> np.ndarray:
        """(n,): the same for (n, 3) points."""
        return _read_points(points, clear_m, self.lens, self.pose)


@kernel
def _close_holes(depth: np.ndarray) -> np.ndarray:
    """A pixel with no reading between two that have one takes the nearer of those."""
    closed = depth.copy()
    for v in range(1, depth.shape[0] - 1):
        for u in range(1, depth.shape[1] - 1):
            between = max(min(depth[v, u - 1], depth[v, u + 1]), min(depth[v - 1, u], depth[v + 1, u]))
            closed[v, u] = depth[v, u] if depth[v, u] > 0 else between
    return closed


@kernel
def _least_around(image: np.ndarray, radius: int) -> np.ndarray:
    """The minimum over a square window. SciPy's filter takes ten times as long on so small an image."""
    for _ in range(2):
        least = image.copy()
        for v in range(len(image)):
            row = least[v]
            for other in image[max(v - radius, 0) : v + radius + 1]:
                for u in range(len(row)):
                    row[u] = min(row[u], other[u])
        image = least.T.copy()
    return image


@kernel
def _ahead_of(reading_m: np.float32, depth: np.float32, per_m: np.float32) -> np.float32:
    if reading_m > 0:
        return min(reading_m * per_m - depth, ENDLESS)
    return UNREAD if reading_m == 0 else OUT_OF_VIEW


@kernel
def _read_cells(
    ahead: np.ndarray, axes: np.ndarray, clear_m: np.ndarray, lens: np.ndarray, pose: np.ndarray
) -> None:
    height, width = clear_m.shape
    fx, fy, cx, cy, near, far, per_m = lens
    us, vs, zs = np.empty(CELLS, np.float32), np.empty(CELLS, np.float32), np.empty(CELLS, np.float32)
    rises = axes[2] - pose[2, 3]
    (r00, r01, r02), (r10, r11, r12), (r20, r21, r22) = pose[0, :3], pose[1, :3], pose[2, :3]
    for i in range(CELLS):
        for j in range(CELLS):
            a, b = axes[0, i] - pose[0, 3], axes[1, j] - pose[1, 3]
            # A column of cells is projected in a loop of its own, which the compiler vectorises.
            for k in range(CELLS):
                zs[k] = a * r02 + b * r12 + rises[k] * r22
                us[k] = (a * r00 + b * r10 + rises[k] * r20) / zs[k] * fx + (cx + np.float32(0.5))
                vs[k] = (a * r01 + b * r11 + rises[k] * r21) / zs[k] * fy + (cy + np.float32(0.5))
            for k in range(CELLS):
                in_view = (near < zs[k] < far) & (0 <= us[k] < width) & (0 <= vs[k] < height)
                if in_view and ahead[i, j, k] == OUT_OF_VIEW:
                    ahead[i, j, k] = _ahead_of(clear_m[int(vs[k]), int(us[k])], zs[k], per_m)


@kernel
def _read_points(points: np.ndarray, clear_m: np.ndarray, lens: np.ndarray, pose: np.ndarray) -> np.ndarray:
    fx, fy, cx, cy, near, far, per_m = lens
    ahead = np.full(len(points), OUT_OF_VIEW)
    for n in range(len(points)):
        a, b, c = points[n, 0] - pose[0, 3], points[n, 1] - pose[1, 3], points[n, 2] - pose[2, 3]
        z = a * pose[0, 2] + b * pose[1, 2] + c * pose[2, 2]
        u = (a * pose[0, 0] + b * pose[1, 0] + c * pose[2, 0]) / z * fx + cx + 0.5
        v = (a * pose[0, 1] + b * pose[1, 1] + c * pose[2, 1]) / z * fy + cy + 0.5
        if near < z < far and 0 <= u < clear_m.shape[1] and 0 <= v < clear_m.shape[0]:
            ahead[n] = _ahead_of(clear_m[int(v), int(u)], z, per_m)
    return ahead
