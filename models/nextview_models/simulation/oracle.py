"""True error and RRI.

Each pose keeps its vector of distances from the target's surface samples to the nearest point that it sees.
The error of any set of views is then the mean square of their elementwise minimum.
"""

import numba
import numpy as np
import trimesh
from scipy.spatial import cKDTree

from nextview_models.mapping.camera import Camera
from nextview_models.simulation.blindness import SEES_ALL, Blindness
from nextview_models.simulation.shapes.solids import bounds
from nextview_models.simulation.tracing import Tracer
from nextview_models.simulation.viewpoints import Family, draw_poses

SAMPLES = 1024
_OUTSIDE_WITHIN = 0.02
_WHOLE_IMAGE = 40_000  # pixels. A larger image is cropped to the target before its rays are made


def outer_samples(
    rng: np.random.Generator, target: np.ndarray, support: np.ndarray, lowest: float
) -> np.ndarray:
    """Up to SAMPLES points by area, on or within 2% of surface that an outside camera could see.

    The target has a diagonal of 1. Clutter is left out: it hides surface, but does not excuse it.
    """
    low, high = bounds(target)
    eyes = draw_poses(rng, np.full(28, Family.SHELL), (low + high) / 2, lowest)[:, :3, 3]
    origins = np.repeat(eyes, 1200, axis=0)
    directions = rng.uniform(low - 0.02, high + 0.02, origins.shape) - origins
    reach, on_target = Tracer(target, support).cast(origins, directions)
    seen = origins[on_target] + directions[on_target] * reach[on_target, None]
    soup = trimesh.Trimesh(target.reshape(-1, 3), np.arange(3 * len(target)).reshape(-1, 3), process=False)
    points = trimesh.sample.sample_surface(soup, 4 * SAMPLES, seed=int(rng.integers(2**31)))[0]
    tree = cKDTree(seen, balanced_tree=False, compact_nodes=False)
    outside = np.isfinite(tree.query(points, distance_upper_bound=_OUTSIDE_WITHIN)[0])
    return np.array(points[outside][:SAMPLES], np.float32)


def view_distances(
    tracer: Tracer,
    camera: Camera,
    world_from_cameras: np.ndarray,
    samples: np.ndarray,
    box: np.ndarray,
    blindness: Blindness = SEES_ALL,
    ray_spacing: float = 0.0,
) -> np.ndarray:
    """(P, S) distance from each sample to each view's nearest reading of the target, capped at the diagonal.

    `box` is (2, 3), the target's bounds: only the rays that meet it are traced. With a `ray_spacing`, in
    diagonals, a sample that the view does not see may be given up to about that much too far.
    """
    diagonal, sensor, columns = np.linalg.norm(box[1] - box[0]), camera.resampled(1), samples.T.copy()
    distances = np.full((len(world_from_cameras), len(samples)), diagonal, np.float32)
    for row, pose in zip(distances, world_from_cameras.astype(np.float32), strict=True):
        eye, rotation = pose[:3, 3], pose[:3, :3]
        directions = rotation @ _telling_rays(sensor, (samples - eye) @ rotation, ray_spacing * diagonal)
        directions = directions[:, _meets_box(directions, (box - eye).astype(np.float32))].T
        if len(directions):
            hits = tracer.trace(eye, directions)
            kept = hits.on_target & (hits.reach >= camera.min_depth_m) & (hits.reach <= camera.max_depth_m)
            kept &= ~blindness.loses(eye, directions, hits)
            readings = eye + directions[kept] * hits.reach[kept, None]
            add_readings(row, columns, np.ascontiguousarray(readings))
    return distances


def _telling_rays(sensor: Camera, samples: np.ndarray, spacing: float) -> np.ndarray:
    """(3, n): the pixels' rays that decide the distances of `samples`, which are in the camera's frame.

    That is all of them, unless they are closer than `spacing` at the target. Then a grid of about that
    spacing serves the hidden samples, and each visible sample has the pixel nearest to it.
    """
    step = max(1, int(spacing * sensor.fx / max(np.median(np.abs(samples[:, 2])), 1e-9)))
    u, v = np.arange(0, sensor.width, step), np.arange(0, sensor.height, step)
    x, y, z = samples[samples[:, 2] > 1e-9].T
    own_u, own_v = np.rint(x / z * sensor.fx + sensor.cx), np.rint(y / z * sensor.fy + sensor.cy)
    if sensor.width * sensor.height > _WHOLE_IMAGE and len(z) == len(samples):
        margin = 3 * step + 0.05 * max(np.ptp(own_u), np.ptp(own_v))
        u = u[(u > own_u.min() - margin) & (u < own_u.max() + margin)]
        v = v[(v > own_v.min() - margin) & (v < own_v.max() + margin)]
    u, v = np.tile(u, len(v)), np.repeat(v, len(u))
    if step > 1:
        framed = (own_u >= 0) & (own_u < sensor.width) & (own_v >= 0) & (own_v < sensor.height)
        u, v = np.r_[u, own_u[framed]], np.r_[v, own_v[framed]]
    return np.array([(u - sensor.cx) / sensor.fx, (v - sensor.cy) / sensor.fy, np.ones(len(u))], np.float32)


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _meets_box(directions: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Which rays from the origin, (3, n), pass through the box."""
    enter, leave = np.zeros(directions.shape[1], np.float32), np.full(directions.shape[1], np.inf, np.float32)
    for axis in range(3):
        low, high = box[0, axis], box[1, axis]
        for i in range(len(enter)):
            a, b = low / directions[axis, i], high / directions[axis, i]
            enter[i], leave[i] = max(enter[i], min(a, b)), min(leave[i], max(a, b))
    return enter <= leave * np.float32(1.0001)


@numba.njit(cache=True, fastmath=True, nogil=True)
def add_readings(distance: np.ndarray, samples: np.ndarray, hits: np.ndarray) -> None:
    """Shortens the (S,) distances of the (3, S) samples to those of the nearest of (n, 3) hits."""
    squared = distance * distance
    xs, ys, zs = samples[0], samples[1], samples[2]
    for h in range(len(hits)):
        x, y, z = hits[h, 0], hits[h, 1], hits[h, 2]
        for s in range(len(squared)):
            dx, dy, dz = xs[s] - x, ys[s] - y, zs[s] - z
            squared[s] = min(squared[s], dx * dx + dy * dy + dz * dz)
    distance[:] = np.sqrt(squared)


def true_rri(now: np.ndarray, squared: np.ndarray) -> np.ndarray:
    """(P,) from the squared distances now (S,) and those of each view (P, S)."""
    return np.maximum(now - squared, 0).mean(-1) / now.mean()


def true_q(
    now: np.ndarray,
    first: np.ndarray,
    further: np.ndarray,
    reach: np.ndarray,
    horizon: int,
    discount: float = 1.0,
) -> np.ndarray:
    """(N,) exact Q_H, by trying every path.

    `first` (N, S) and `further` (R, S) are the squared distances of the candidates and of the poses of later
    moves. `reach` (N + R, R) says which of the latter is one move from each of both. A path may end early.
    """
    states = np.minimum(now, first).astype(np.float32)
    gains = _best_gains(states, further.astype(np.float32), reach, horizon - 1, discount)
    return 1 - (states.mean(-1) - discount * gains) / now.mean()


@numba.njit(cache=True, fastmath=True, nogil=True)
def _best_gains(
    states: np.ndarray, further: np.ndarray, reach: np.ndarray, moves: int, discount: float
) -> np.ndarray:
    """A depth-first search from each state. It keeps its own stack, as numba cannot cache recursion."""
    count, size = further.shape
    best = np.zeros(len(states))
    if moves == 0:
        return best
    stack, error, gain = np.empty((moves + 1, size), np.float32), np.zeros(moves + 1), np.zeros(moves + 1)
    at, tried = np.zeros(moves + 1, np.int64), np.zeros(moves + 1, np.int64)
    for n in range(len(states)):
        stack[0], error[0], at[0], tried[0], depth = states[n], states[n].mean(), n, 0, 0
        while depth >= 0:
            if depth == moves or tried[depth] == count:
                depth -= 1
                continue
            move = tried[depth]
            tried[depth] += 1
            if reach[at[depth], move]:
                before, view, after, total = stack[depth], further[move], stack[depth + 1], np.float32(0)
                for s in range(size):
                    after[s] = min(before[s], view[s])
                    total += after[s]
                gain[depth + 1] = gain[depth] + discount**depth * (error[depth] - total / size)
                depth += 1
                error[depth], at[depth], tried[depth] = total / size, len(states) + move, 0
                best[n] = max(best[n], gain[depth])
    return best
