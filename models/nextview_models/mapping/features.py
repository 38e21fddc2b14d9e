"""The network's input, from a map. Training and serving both come through here.

The network runs on blocks of 2x2x2 inner cells and of 4x4x4 outer cells, with a block's cells as channels.
Each channel is scaled to about -1 to 1. A new one goes at the end, where older checkpoints are padded.
"""

import math
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from nextview_models.mapping import inner_map, outer_map
from nextview_models.mapping.kernels import kernel
from nextview_models.mapping.lattice import CELLS, OUTER_CENTERS
from nextview_models.mapping.supports import FLOOR
from nextview_models.mapping.target_map import TargetMap
from nextview_models.mapping.votes import UNSEEN

BLOCKS, OUTER_BLOCKS = CELLS // 2, CELLS // 4

# Where each channel of an inner block starts. These have a value for each of its 8 cells:
DISTANCE = 0  # to the nearest seen surface of the target, as `distance_channel` scales it
HIDDEN = 8  # 1 behind the surface or unseen, and -1 in free space
UNREAD = 16  # 1 if it was looked at with no reading, and never seen free
OTHER = 24  # 1 if it holds something that is not the target
SEEN = 32  # how surely it holds the target's surface
DETAIL = 40  # how finely that was read
# These have one value, or one for each axis:
NORMAL = 48
TO_CAMERA = 51
POSITION = 54
OUTSIDE_BOX = 57
DEPTH_BEHIND = 58  # how far behind the surface its cells lie
LOG_HALF = 59  # the lattice's half sides
VIEWS = 62
SPACING = 63  # how sparse the readings are
UNREAD_VIEWS = 64  # for each of the 8 cells again: how many looks returned no depth
ABOVE_FLOOR = 72  # the block's height over a seen floor; 0 with none
PITCH = 73  # of the finest frame
LABELLED = 74  # 1 if the target has a label
TARGET_SEEN = 75
CHANNELS = 76
CELL_CHANNELS = (DISTANCE, HIDDEN, UNREAD, OTHER, SEEN, DETAIL, UNREAD_VIEWS)

# The same for an outer block. Each has a value for each of its 64 cells.
OUTSIDE, SOLID, FREE, JUST_BEHIND, OUTER_CHANNELS = range(0, 320, 64)

LOG_DISTANCE_SCALE, LOG_DISTANCE_SHIFT = 0.5, 5.0
LOG_HALF_SHIFT = 1.2
_LEAST_SQUARED = 6e-5  # the mean squared distance to a reading within a seen cell
_SURFACE_BAND = 0.03  # diagonals before and behind the surface, over which HIDDEN turns from -1 to 1
_USUAL_DENSITY, _USUAL_PITCH = 1e3, 0.015
_MOST_VIEWS = 20

Array = TypeVar("Array")


class Features(NamedTuple, Generic[Array]):
    """One state as float32 arrays, or a batch of them as tensors with a leading B. M counts DIRECTIONS."""

    inner: Array  # (16, 16, 16, CHANNELS)
    outer: Array  # (8, 8, 8, OUTER_CHANNELS)
    half: Array  # (3,)
    # As in ViewMemory:
    visited: Array  # (M,)
    scatter: Array  # (64, 3, 3)
    recent: Array  # (32, 6)
    tried: Array  # (64, OUTCOMES, M)


def distance_channel(log_squared: Array) -> Array:
    """The DISTANCE channel, from the log of a squared distance in diagonals."""
    return (log_squared + LOG_DISTANCE_SHIFT) * LOG_DISTANCE_SCALE  # type: ignore[operator,return-value]


def extract_features(target_map: TargetMap) -> Features[np.ndarray]:
    inner, memory, half = (
        target_map.inner,
        target_map.inner.memory,
        target_map.lattice.half.astype(np.float32),
    )
    blocks = np.empty((BLOCKS, BLOCKS, BLOCKS, CHANNELS), np.float32)
    # Logarithms are taken here, where numpy does many at a time.
    squared = _squared_distance(inner.cells[inner_map.COUNT], 2 * half / CELLS)
    distance = distance_channel(np.log(squared + np.float32(_LEAST_SQUARED)))
    detail = np.log1p(inner.cells[inner_map.DENSITY] / np.float32(_USUAL_DENSITY))
    _write_cells(blocks, inner.cells, distance, detail, inner.facing)
    _write_places(blocks.reshape(-1, CHANNELS), target_map)

    blocks[..., LOG_HALF : LOG_HALF + 3] = np.log(half) + LOG_HALF_SHIFT
    blocks[..., VIEWS] = math.log1p(min(memory.views, _MOST_VIEWS)) - 1
    blocks[..., SPACING] = math.log(max(memory.spacing_px, 1))
    blocks[..., PITCH] = math.log(min(max(inner.finest_pitch / _USUAL_PITCH, 0.1), 5))
    blocks[..., LABELLED], blocks[..., TARGET_SEEN] = inner.labelled, min(memory.views, 1) - 1
    history = (memory.visited.copy(), memory.scatter.copy(), memory.recent, memory.tried.copy())
    return Features(blocks, _outer_blocks(target_map.outer.cells, half), half, *history)


def _write_places(blocks: np.ndarray, target_map: TargetMap) -> None:
    """The channels that say where each of (V, CHANNELS) blocks lies."""
    lattice, floor = target_map.lattice, target_map.inner.supports.get(FLOOR)
    centers = lattice.cell_centers(2) - (lattice.half / CELLS).astype(np.float32)
    blocks[:, POSITION : POSITION + 3] = centers * (1.5 / lattice.half)
    reach = np.abs(lattice.box_from_lattice @ centers.T).max(0)  # 1 on the box's faces
    blocks[:, OUTSIDE_BOX] = (4 * (reach - 0.9)).clip(-1, 1)
    blocks[:, ABOVE_FLOOR] = 0 if floor is None else np.tanh(floor.heights(centers) / _SURFACE_BAND / 3) - 1


def _squared_distance(count: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """From each cell to the nearest that holds a point of the target, at most 1. Exact: one pass an axis."""
    squared, steps = (count <= 0).astype(np.float32), np.arange(CELLS, dtype=np.float32)
    for size in cell:
        nearest = _lower_envelope(squared.reshape(CELLS, -1), ((steps[:, None] - steps) * size) ** 2)
        squared = np.ascontiguousarray(nearest.T)
    return squared.reshape(CELLS, CELLS, CELLS)


@kernel
def _lower_envelope(rows: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """result[i, n] = the least over j of rows[j, n] + gaps[i, j]."""
    result = np.empty_like(rows)
    for i in range(CELLS):
        for n in range(CELLS * CELLS):
            least = np.float32(1)
            for j in range(CELLS):
                least = min(least, rows[j, n] + gaps[i, j])
            result[i, n] = least
    return result


@kernel
def _saturating(count: np.float32) -> np.float32:
    """0, 1, 1.5 and on toward 3."""
    return np.float32(3) * count / (count + np.float32(2))


@kernel
def _write_cells(
    blocks: np.ndarray, planes: np.ndarray, distance: np.ndarray, detail: np.ndarray, facing: np.ndarray
) -> None:
    zero, one = np.float32(0), np.float32(1)
    for i, j, k in np.ndindex(BLOCKS, BLOCKS, BLOCKS):
        block, behind, holds_surface = blocks[i, j, k], zero, False
        for cell in range(8):
            x, y, z = 2 * i + (cell >> 2), 2 * j + (cell >> 1 & 1), 2 * k + (cell & 1)
            ahead, count = planes[inner_map.AHEAD, x, y, z], planes[inner_map.COUNT, x, y, z]
            unread = planes[inner_map.UNREAD_VIEWS, x, y, z] if ahead < 0 else zero
            block[DISTANCE + cell] = distance[x, y, z]
            block[HIDDEN + cell] = min(max(ahead * np.float32(-1 / _SURFACE_BAND), -one), one)
            block[UNREAD + cell] = min(unread, one)
            block[OTHER + cell] = planes[inner_map.OTHER, x, y, z]
            block[SEEN + cell] = _saturating(count)
            block[DETAIL + cell] = detail[x, y, z]
            block[UNREAD_VIEWS + cell] = _saturating(unread) - min(unread, one)
            behind += min(max(-ahead, zero), np.float32(1.2))  # an unseen cell is a little deeper than any
            holds_surface |= count > 0
        block[DEPTH_BEHIND] = behind / 4
        sums = facing[i, j, k]
        scale = 2 * holds_surface / (sums[inner_map.READINGS] + np.float32(0.5))
        for axis in range(3):
            block[NORMAL + axis] = scale * sums[inner_map.NORMAL + axis]
            block[TO_CAMERA + axis] = scale * sums[inner_map.TO_CAMERA + axis]


@kernel
def _outer_blocks(planes: np.ndarray, half: np.ndarray) -> np.ndarray:
    blocks = np.empty((OUTER_BLOCKS, OUTER_BLOCKS, OUTER_BLOCKS, OUTER_CHANNELS), np.float32)
    for x in range(CELLS):
        for y in range(CELLS):
            beside = abs(OUTER_CENTERS[x]) > half[0] or abs(OUTER_CENTERS[y]) > half[1]
            for z in range(CELLS):
                block, cell = blocks[x >> 2, y >> 2, z >> 2], (x & 3) * 16 + (y & 3) * 4 + (z & 3)
                ahead, unread = planes[outer_map.AHEAD, x, y, z], planes[outer_map.UNREAD_VIEWS, x, y, z]
                block[OUTSIDE + cell] = beside or abs(OUTER_CENTERS[z]) > half[2]
                block[SOLID + cell] = 2 * planes[outer_map.SOLID, x, y, z]
                block[FREE + cell] = 1 if ahead > 0 else (0.5 if unread else 0)
                block[JUST_BEHIND + cell] = 1 + ahead if UNSEEN < ahead <= 0 else 0
    return blocks
