"""Kernels that add one depth view to a target's lattices. Lengths are in the lattice's unit.

`lens` is (fx, fy, cx, cy, the far limit, lattice units per metre). `pose` is (3, 4) lattice-from-camera.
"""

import numba
import numpy as np

from nextview_models.mapping.lattice import CELLS, OUTER_EDGE, OUTER_KNEE

UNSEEN = -2.0
_NEAREST = 1e-6  # the square of a nearer reading could underflow
# Planes of a fine lattice. AHEAD is the most that a cell lay before seen surface; negative behind it.
AHEAD, UNREAD, OTHER, COUNT, DETAIL = range(5)

kernel = numba.njit(
    cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp", "reassoc", "nsz"}
)


@kernel
def carve(
    planes: np.ndarray, axes: np.ndarray, clear_m: np.ndarray, lens: np.ndarray, pose: np.ndarray, fade: float
) -> None:
    """Updates AHEAD and UNREAD at the cell centres `axes` (3, CELLS). OTHER fades where seen through."""
    height, width = clear_m.shape
    fx, fy, cx, cy, far, per_m = lens
    us, vs, zs = np.empty(CELLS, np.float32), np.empty(CELLS, np.float32), np.empty(CELLS, np.float32)
    rises = axes[2] - pose[2, 3]
    (r00, r01, r02), (r10, r11, r12), (r20, r21, r22) = pose[0, :3], pose[1, :3], pose[2, :3]
    for i in range(CELLS):
        for j in range(CELLS):
            a, b = axes[0, i] - pose[0, 3], axes[1, j] - pose[1, 3]
            for k in range(CELLS):
                zs[k] = a * r02 + b * r12 + rises[k] * r22
                us[k] = (a * r00 + b * r10 + rises[k] * r20) / zs[k] * fx + (cx + np.float32(0.5))
                vs[k] = (a * r01 + b * r11 + rises[k] * r21) / zs[k] * fy + (cy + np.float32(0.5))
            for k in range(CELLS):
                if not (0 < zs[k] < far and 0 <= us[k] < width and 0 <= vs[k] < height):
                    continue
                u, v = int(us[k]), int(vs[k])
                depth = clear_m[v, u]
                if depth == 0 and 0 < u < width - 1 and 0 < v < height - 1:
                    across, down = (
                        min(clear_m[v, u - 1], clear_m[v, u + 1]),
                        min(clear_m[v - 1, u], clear_m[v + 1, u]),
                    )
                    depth = max(across, down)
                if depth == 0:
                    planes[UNREAD, i, j, k] += 1
                    continue
                ahead = min(max(depth * per_m - zs[k], np.float32(-1)), np.float32(1))
                planes[AHEAD, i, j, k] = max(planes[AHEAD, i, j, k], ahead)
                if ahead > 0.25:
                    planes[OTHER, i, j, k] *= fade


@kernel
def _step(depth: np.ndarray, v: int, u: int, dv: int, du: int) -> np.float32:
    """The change in depth per pixel, on the side where the surface goes on. +inf with no neighbour."""
    best = np.float32(np.inf)
    for sign in (-1, 1):
        row, column = v + sign * dv, u + sign * du
        if 0 <= row < depth.shape[0] and 0 <= column < depth.shape[1] and depth[row, column] > 0:
            change = (depth[row, column] - depth[v, u]) * np.float32(sign / (dv + du))
            best = change if abs(change) < abs(best) else best
    return best


@kernel
def _outer_cell(x: np.float32) -> np.float32:
    return (x / (abs(x) + np.float32(OUTER_KNEE)) * np.float32(1 / OUTER_EDGE) + np.float32(1)) * np.float32(
        CELLS / 2
    )


@kernel
def mark(
    inner: np.ndarray,
    outer: np.ndarray,
    facing: np.ndarray,
    half: np.ndarray,
    box_from_lattice: np.ndarray,
    depth_m: np.ndarray,
    lens: np.ndarray,
    pose: np.ndarray,
    weight: float,
) -> int:
    """Adds the view's points, and returns how many are the target's.

    Points in the box are the target's, unless they lie flat at its bottom: those are what it stands on.
    `facing` (CELLS / 2 cubed, 7) sums their normals, their directions to the camera, and 1.
    """
    fx, fy, cx, cy, _, per_m = lens
    (r00, r01, r02, ex), (r10, r11, r12, ey), (r20, r21, r22, ez) = pose[0], pose[1], pose[2]
    (b00, b01, b02), (b10, b11, b12), (b20, b21, b22) = (
        box_from_lattice[0],
        box_from_lattice[1],
        box_from_lattice[2],
    )
    hx, hy, hz = half
    floor, total = np.float32(0.0237 - 0.78 * hz), 0
    for v in range(depth_m.shape[0]):
        ty = (np.float32(v) - cy) / fy
        for u in range(depth_m.shape[1]):
            z = depth_m[v, u] * per_m
            if not _NEAREST < z < np.inf:
                continue
            tx = (np.float32(u) - cx) / fx
            dx, dy, dz = r00 * tx + r01 * ty + r02, r10 * tx + r11 * ty + r12, r20 * tx + r21 * ty + r22
            px, py, pz = ex + z * dx, ey + z * dy, ez + z * dz
            if abs(px) < hx and abs(py) < hy and abs(pz) < hz:
                i = min(int((px / hx + 1) * (CELLS / 2)), CELLS - 1)
                j = min(int((py / hy + 1) * (CELLS / 2)), CELLS - 1)
                k = min(int((pz / hz + 1) * (CELLS / 2)), CELLS - 1)
                a, b = _step(depth_m, v, u, 0, 2) * per_m * fx, _step(depth_m, v, u, 2, 0) * per_m * fy
                nx = ny = nz = np.float32(0)
                if abs(a) + abs(b) < 30 * z:
                    c = -(z + a * tx + b * ty)
                    norm = np.sqrt(a * a + b * b + c * c)
                    nx, ny = (r00 * a + r01 * b + r02 * c) / norm, (r10 * a + r11 * b + r12 * c) / norm
                    nz = (r20 * a + r21 * b + r22 * c) / norm
                reach = max(abs(b00 * px + b01 * py + b02 * pz), abs(b10 * px + b11 * py + b12 * pz))
                boxed = max(reach, abs(b20 * px + b21 * py + b22 * pz)) < 1
                if boxed and not (pz < floor and (nz > 0.85 or nx == ny == nz == 0)):
                    total += 1
                    inner[COUNT, i, j, k] += weight
                    back = -1 / np.sqrt(dx * dx + dy * dy + dz * dz)
                    incidence = max(abs(nx * dx + ny * dy + nz * dz), np.float32(0.1))
                    inner[DETAIL, i, j, k] = max(inner[DETAIL, i, j, k], incidence * fx * fy / (z * z))
                    sums = facing[i >> 1, j >> 1, k >> 1]
                    for axis, (normal, ray) in enumerate(((nx, dx), (ny, dy), (nz, dz))):
                        sums[axis] += normal
                        sums[3 + axis] += ray * back
                    sums[6] += 1
                    continue
                inner[OTHER, i, j, k] = 1
            x, y, w = _outer_cell(px), _outer_cell(py), _outer_cell(pz)
            if min(x, y, w) >= 0 and max(x, y, w) < CELLS:
                # Points on what the target stands on block nothing, so they count for less.
                solid = 1.0 if pz > floor else 0.3
                outer[OTHER, int(x), int(y), int(w)] = max(outer[OTHER, int(x), int(y), int(w)], solid)
    return total
