"""The network's input, from a map. Training and serving both come through here."""

import math
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from nextview_models.mapping.fusion import AHEAD, COUNT, DETAIL, OTHER, UNREAD, UNSEEN, kernel
from nextview_models.mapping.lattice import CELLS, CENTERS, OUTER_CENTERS
from nextview_models.mapping.target_map import TargetMap

# The network runs on blocks of 2x2x2 inner cells and of 4x4x4 outer cells, with a block's cells as channels.
BLOCKS, OUTER_BLOCKS = CELLS // 2, CELLS // 4
CELL_CHANNELS, BLOCK_CHANNELS, OUTER_CHANNELS = 6, 16, 4
LOG_DISTANCE_SCALE = 0.5

Array = TypeVar("Array")


class Features(NamedTuple, Generic[Array]):
    """One state as float32 arrays, or a batch of them as tensors with a leading B."""

    inner: Array  # (16, 16, 16, 6 * 8 + 16): a cell channel's 8 cells are adjacent; distance comes first
    outer: Array  # (8, 8, 8, 4 * 64): the first channel is 0 in the target's box and 1 outside
    half: Array  # (3,)
    visited: Array  # (M,)
    memory: Array  # (64, 3, 3)
    recent: Array  # (32, 6)


def extract_features(target_map: TargetMap) -> Features[np.ndarray]:
    half = target_map.lattice.half.astype(np.float32)
    whole = [
        *(np.log(half) + 1.2),
        math.log1p(min(target_map.views, 20)) - 1,
        math.log(max(target_map.spacing_px, 1)),
    ]
    # Logarithms are taken here, where numpy does many at a time.
    distance = np.log(_squared_distance(target_map.inner[COUNT], 2 * half / CELLS) + np.float32(6e-5))
    detail = np.log1p(target_map.inner[DETAIL] * np.float32(1e-3))
    box = target_map.lattice.box_from_lattice.astype(np.float32)
    inner = _inner(
        target_map.inner, distance, detail, target_map.facing, half, box, np.array(whole, np.float32)
    )
    history = (target_map.visited.copy(), target_map.memory.copy(), target_map.recent)
    return Features(inner, _outer(target_map.outer, half), half, *history)


@kernel
def _squared_distance(count: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """From each cell to the nearest that holds a point of the target, at most 1. Exact: one pass an axis."""
    squared = np.where(count > 0, np.float32(0), np.float32(1))
    for axis in range(3):
        rows = squared.reshape(CELLS, CELLS * CELLS)
        nearest = rows.copy()
        for j in range(CELLS):
            source = rows[j]
            for i in range(CELLS):
                gap, row = (np.float32(i - j) * cell[axis]) ** 2, nearest[i]
                for n in range(CELLS * CELLS):
                    through = source[n] + gap
                    row[n] = through if through < row[n] else row[n]
        squared = nearest.T.copy().reshape(CELLS, CELLS, CELLS)
    return squared


@kernel
def _inner(
    planes: np.ndarray,
    log_squared: np.ndarray,
    detail: np.ndarray,
    facing: np.ndarray,
    half: np.ndarray,
    box_from_lattice: np.ndarray,
    whole: np.ndarray,
) -> np.ndarray:
    out = np.empty((BLOCKS, BLOCKS, BLOCKS, 8 * CELL_CHANNELS + BLOCK_CHANNELS), np.float32)
    one = np.float32(1)
    for i in range(BLOCKS):
        for j in range(BLOCKS):
            for k in range(BLOCKS):
                block, deep = out[i, j, k], np.float32(0)
                for cell in range(8):
                    x, y, z = 2 * i + (cell >> 2), 2 * j + (cell >> 1 & 1), 2 * k + (cell & 1)
                    ahead, count = planes[AHEAD, x, y, z], planes[COUNT, x, y, z]
                    unread = planes[UNREAD, x, y, z]
                    block[cell] = (log_squared[x, y, z] + np.float32(5)) * np.float32(LOG_DISTANCE_SCALE)
                    block[8 + cell] = min(max(ahead * np.float32(-33), -one), one)
                    block[16 + cell] = min(unread, one) if ahead < 0 else 0
                    block[24 + cell] = planes[OTHER, x, y, z]
                    block[32 + cell] = np.float32(3) * count / (count + np.float32(2))
                    block[40 + cell] = detail[x, y, z]
                    deep += min(max(-ahead, np.float32(0)), np.float32(1.2))
                sums = facing[i, j, k]
                for channel in range(6):
                    block[48 + channel] = 2 * sums[channel] / (sums[6] + np.float32(0.5))
                at = (
                    (CENTERS[2 * i] + 1 / CELLS),
                    (CENTERS[2 * j] + 1 / CELLS),
                    (CENTERS[2 * k] + 1 / CELLS),
                )
                reach = 0.0
                for axis in range(3):
                    row = box_from_lattice[axis]
                    along = row[0] * half[0] * at[0] + row[1] * half[1] * at[1] + row[2] * half[2] * at[2]
                    reach = max(reach, abs(along))
                    block[54 + axis] = 1.5 * at[axis]
                block[57] = min(max(4 * (reach - 0.9), -1), 1)
                block[58] = deep / 4
                for channel in range(5):
                    block[59 + channel] = whole[channel]
    return out


@kernel
def _outer(planes: np.ndarray, half: np.ndarray) -> np.ndarray:
    out = np.empty((OUTER_BLOCKS, OUTER_BLOCKS, OUTER_BLOCKS, 64 * OUTER_CHANNELS), np.float32)
    for x in range(CELLS):
        for y in range(CELLS):
            beside = abs(OUTER_CENTERS[x]) > half[0] or abs(OUTER_CENTERS[y]) > half[1]
            for z in range(CELLS):
                block, cell = out[x >> 2, y >> 2, z >> 2], (x & 3) * 16 + (y & 3) * 4 + (z & 3)
                ahead = planes[AHEAD, x, y, z]
                block[cell] = beside or abs(OUTER_CENTERS[z]) > half[2]
                block[64 + cell] = 2 * planes[OTHER, x, y, z]
                block[128 + cell] = 1 if ahead > 0 else (0.5 if planes[UNREAD, x, y, z] else 0)
                block[192 + cell] = 1 + ahead if UNSEEN < ahead <= 0 else 0
    return out
