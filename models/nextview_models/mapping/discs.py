"""Flat discs in the lattice's frame, and how much they block lines of sight."""

import numpy as np

from nextview_models.mapping.kernels import kernel

# A disc is a float32 row of these columns.
CENTER, NORMAL = 0, 3  # three each
RADIUS = 6
DEPTH = 7  # optical: a line through the disc is clear with a chance of exp(-DEPTH)
FLATNESS = 8  # 1 if all its readings have one normal
BLINDED = 9  # 1 if a view that faced the box saw this, and nothing in the box
COLUMNS = 10
OPAQUE = 1e3


def clear_lines(discs: np.ndarray, probes: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """(N, P) float32: the chance that no disc lies between one of (N, 3) eyes and one of (P, 3) probes."""
    return np.exp(
        -_optical_depths(discs, probes.T.astype(np.float32, order="C"), eyes.T.astype(np.float32, order="C"))
    )


@kernel
def _optical_depths(discs: np.ndarray, probes: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """`probes` (3, P) and `eyes` (3, N) are transposed, so that the loops over them are vectorised."""
    (px, py, pz), (ex, ey, ez) = (probes[0], probes[1], probes[2]), (eyes[0], eyes[1], eyes[2])
    depths, suspect = np.zeros((len(ex), len(px)), np.float32), np.empty(len(ex), np.bool_)
    ranges = np.sqrt(ex * ex + ey * ey + ez * ez) + np.float32(1e-12)
    spread, heights = np.sqrt((px * px + py * py + pz * pz).max()), np.empty(len(px), np.float32)
    per_range, zero = np.float32(1) / ranges, np.float32(0)
    for d in range(len(discs)):
        cx, cy, cz = discs[d, CENTER], discs[d, CENTER + 1], discs[d, CENTER + 2]
        nx, ny, nz, radius = discs[d, NORMAL], discs[d, NORMAL + 1], discs[d, NORMAL + 2], discs[d, RADIUS]
        offset, squared = nx * cx + ny * cy + nz * cz, cx * cx + cy * cy + cz * cz
        some_above, some_below, depth = False, False, discs[d, DEPTH]
        for p in range(len(px)):
            heights[p] = nx * px[p] + ny * py[p] + nz * pz[p] - offset
            some_above |= heights[p] > zero
            some_below |= heights[p] < zero
        # Most discs are ruled out for all eyes at once: the eye must be across the disc's plane from a
        # probe, and the disc near the line from the box's centre to the eye.
        reach, suspects = spread + radius, False
        for n in range(len(ex)):
            height = nx * ex[n] + ny * ey[n] + nz * ez[n] - offset
            along = (cx * ex[n] + cy * ey[n] + cz * ez[n]) * per_range[n]
            beside = (
                (squared - along * along < reach * reach) & (along > -reach) & (along < ranges[n] + reach)
            )
            suspect[n] = beside & (some_above & (height < zero) | some_below & (height > zero))
            suspects |= suspect[n]
        for n in range(len(ex) if suspects else 0):
            if not suspect[n]:
                continue
            height = nx * ex[n] + ny * ey[n] + nz * ez[n] - offset
            for p in range(len(px)):
                t = heights[p] / (heights[p] - height)
                x, y = px[p] + t * (ex[n] - px[p]) - cx, py[p] + t * (ey[n] - py[p]) - cy
                z = pz[p] + t * (ez[n] - pz[p]) - cz
                crosses = (heights[p] * height < zero) & (x * x + y * y + z * z < radius * radius)
                depths[n, p] += np.float32(crosses) * depth
    return depths
