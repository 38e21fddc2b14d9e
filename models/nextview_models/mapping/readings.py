"""A frame's pixels as points with normals, in the lattice's frame and unit."""

import numpy as np

from nextview_models.mapping.frames import Frame
from nextview_models.mapping.kernels import kernel

# A reading is a float32 row of these columns. The normal faces the camera, and is zero where it is unknown.
X, Y, Z, NX, NY, NZ = range(6)
PITCH = 6  # the distance to the neighbouring readings, were the surface square to the camera
DENSITY = 7  # how many of the sensor's own pixels fall on a unit of area here
OWN = 8  # 1 if it is labelled as the target, 0 if as something else, and UNLABELLED with no labels
COLUMNS = 9
UNLABELLED = 0.5

WHOLE_IMAGE = (0, 0, 0, 0)  # as a window to leave out: none
_NEAREST = 1e-6  # the square of a nearer reading could underflow
_FARTHEST = 1e6
_STEEPEST_SLOPE = 12  # depth per unit of width: 85 degrees
_EVEN_SLOPE = (
    0.5  # a steeper surface is believed if its slopes to the two sides differ by less than this share
)
_RAMP_SLOPE, _RAMP_END = 3.0, np.float32(0.5)
_SAME_SURFACE_PITCHES = 3
_LEAST_INCIDENCE = 0.1


def lift(frame: Frame, label: int, leave_out: tuple[int, int, int, int] = WHOLE_IMAGE) -> np.ndarray:
    """(n, COLUMNS), without flying pixels. `leave_out` is a window's top, bottom, left and right pixel."""
    view = frame.view
    own = np.full(view.depth_m.shape, UNLABELLED, np.float32)
    if label and view.labels is not None:
        own[:] = view.labels == label
    depth = _smoothed(view.depth_m * frame.lens[6], np.float32(_SAME_SURFACE_PITCHES / frame.lens[0]))
    steep = np.float32(_RAMP_SLOPE / frame.lens[0])
    flying = _ramps(depth, steep) | _ramps(depth.T.copy(), steep).T
    sizes = np.float32(view.spacing_px), np.float32(1 / view.camera.pixel_solid_angle)
    return _lift(depth, np.ascontiguousarray(flying), own, frame.lens, frame.pose, *sizes, leave_out)


@kernel
def _smoothed(depth: np.ndarray, tolerance: np.float32) -> np.ndarray:
    """Each reading averaged with the opposite pairs of its neighbours that lie in line with it.

    A pair's mean is unbiased on a slope, and a pair across an edge is left out.
    """
    smooth = depth.copy()
    for v in range(1, depth.shape[0] - 1):
        above, here, below, out = depth[v - 1], depth[v], depth[v + 1], smooth[v]
        for u in range(1, depth.shape[1] - 1):
            z, total, count = here[u], here[u], np.float32(1)
            pairs = (
                here[u - 1] + here[u + 1],
                above[u] + below[u],
                above[u - 1] + below[u + 1],
                above[u + 1] + below[u - 1],
            )
            for pair in pairs:
                in_line = abs(pair - (z + z)) < tolerance * z
                total += pair if in_line else np.float32(0)
                count += np.float32(2) if in_line else np.float32(0)
            out[u] = total / count
    return smooth


@kernel
def _slope(before: np.float32, z: np.float32, after: np.float32, per_change: np.float32) -> np.float32:
    """Along one axis, from the readings two pixels away, on the side where the surface goes on.

    +inf where it goes on to neither side, and NaN for a flying pixel: one partway down a step.
    """
    back = (z - before) * per_change if before > 0 else np.float32(np.inf)
    forth = (after - z) * per_change if after > 0 else np.float32(np.inf)
    slope = back if abs(back) < abs(forth) else forth
    if abs(slope) < _STEEPEST_SLOPE or abs(back - forth) < _EVEN_SLOPE * abs(slope):
        return slope
    flying = before > 0 and after > 0 and (back > 0) == (forth > 0)
    return np.float32(np.nan) if flying else np.float32(np.inf)


@kernel
def _ramps(depth: np.ndarray, steep: np.float32) -> np.ndarray:
    """Which pixels lie on a short ramp from the row above to the row below, as a blurred edge does.

    A ramp rises by over `steep` times the depth a pixel, and levels off within two pixels.
    """
    ramps = np.zeros(depth.shape, np.bool_)
    for v in range(2, len(depth) - 2):
        first, before, here, after, last = depth[v - 2], depth[v - 1], depth[v], depth[v + 1], depth[v + 2]
        for u in range(len(here)):
            back, forth = here[u] - before[u], after[u] - here[u]
            rise = abs(back) if abs(back) < abs(forth) else abs(forth)
            levels_off = (abs(before[u] - first[u]) < _RAMP_END * rise) | (
                abs(last[u] - after[u]) < _RAMP_END * rise
            )
            between = (before[u] > 0) & (after[u] > 0) & (back * forth > 0)
            ramps[v, u] = between & (rise > steep * here[u]) & levels_off
    return ramps


@kernel
def _lift(
    depth: np.ndarray,
    flying: np.ndarray,
    own: np.ndarray,
    lens: np.ndarray,
    pose: np.ndarray,
    spacing_px: np.float32,
    pixels_per_steradian: np.float32,
    leave_out: tuple[int, int, int, int],
) -> np.ndarray:
    (height, width), (fx, fy, cx, cy), (top, bottom, left, right) = depth.shape, lens[:4], leave_out
    rows, count, none, half = np.empty((depth.size, COLUMNS), np.float32), 0, np.float32(0), np.float32(0.5)
    for v in range(height):
        ty = (np.float32(v) - cy) / fy
        for u in range(width):
            z = depth[v, u]
            if not _NEAREST < z < _FARTHEST or (top <= v < bottom and left <= u < right):
                continue
            sides = depth[v, u - 2] if u > 1 else none, depth[v, u + 2] if u + 2 < width else none
            ends = depth[v - 2, u] if v > 1 else none, depth[v + 2, u] if v + 2 < height else none
            a, b = _slope(sides[0], z, sides[1], half * fx / z), _slope(ends[0], z, ends[1], half * fy / z)
            if (np.isnan(a + b) and spacing_px == 1) or flying[v, u]:
                continue
            # In the camera's frame the normal is (a, b, c), and its product with the ray (tx, ty, 1) is -1.
            tx, scale = (np.float32(u) - cx) / fx, none
            if abs(a) + abs(b) < np.inf:
                c = -(np.float32(1) + a * tx + b * ty)
                scale = np.float32(1) / np.sqrt(a * a + b * b + c * c)
            else:
                a = b = c = none
            for axis in range(3):
                r0, r1, r2 = pose[axis, 0], pose[axis, 1], pose[axis, 2]
                rows[count, X + axis] = pose[axis, 3] + z * (r0 * tx + r1 * ty + r2)
                rows[count, NX + axis] = (r0 * a + r1 * b + r2 * c) * scale
            rows[count, PITCH] = z / fx * spacing_px
            rows[count, DENSITY] = max(scale, np.float32(_LEAST_INCIDENCE)) * pixels_per_steradian / (z * z)
            rows[count, OWN] = own[v, u]
            count += 1
    return rows[:count]
