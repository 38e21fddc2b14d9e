"""Whether a point or a segment comes near any of many small spheres.

SciPy's k-d tree has no segments and no radii.
"""

import numpy as np
from numba import njit

_LEAF = 16
_BITS = 13
_ROW_BITS = 63 - 3 * _BITS


class SphereTree:
    """Boxes over runs of spheres in Morton order, stored as a heap: node i has children 2i and 2i + 1.

    A sphere of radius r stands for a patch of surface, which is within a clearance c of whatever is within
    sqrt(c^2 + r^2) of its centre.
    """

    def __init__(self, spheres: np.ndarray) -> None:
        """`spheres` is float32, and each row starts with a centre and a radius."""
        order = np.sort(_keys(spheres)) & ((1 << _ROW_BITS) - 1)
        self._spheres, self._boxes = _build(spheres, order)

    @property
    def nbytes(self) -> int:
        return self._spheres.nbytes + self._boxes.nbytes

    def near(self, points: np.ndarray, clearance_m: float) -> np.ndarray:
        return _touches(self._spheres, self._boxes, points, points, float(clearance_m), False)

    def crossed(self, start: np.ndarray, ends: np.ndarray, clearance_m: float) -> np.ndarray:
        """As `near`, for each segment from `start`, counting only the spheres that it draws nearer to."""
        starts = np.tile(start, (len(ends), 1))
        return _touches(self._spheres, self._boxes, starts, ends, float(clearance_m), True)


@njit(nogil=True, cache=True)
def _keys(spheres: np.ndarray) -> np.ndarray:
    """Each sphere's Morton code, with its row in the low bits. The order decides speed alone."""
    low, high = np.inf, -np.inf
    for row in range(len(spheres)):
        for axis in range(3):
            low, high = min(low, spheres[row, axis]), max(high, spheres[row, axis])
    last = (1 << _BITS) - 1
    scale = last / (high - low) if high > low else 0.0
    spread = np.zeros(last + 1, np.int64)
    for cell in range(1, last + 1):
        spread[cell] = spread[cell >> 1] << 3 | cell & 1
    keys = np.arange(len(spheres))
    for row in range(len(spheres)):
        for axis in range(3):
            keys[row] |= spread[int((spheres[row, axis] - low) * scale) & last] << (_ROW_BITS + axis)
    return keys


@njit(nogil=True, cache=True)
def _build(unordered: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spheres in order, and each node's low corner, negated high corner and negated largest radius."""
    leaves = 1
    while leaves * _LEAF < len(order):
        leaves *= 2
    spheres = np.empty((len(order), 4), np.float32)
    boxes = np.full((2 * leaves, 7), np.inf, np.float32)
    for row in range(len(order)):
        leaf = leaves + row // _LEAF
        for column in range(4):
            value = spheres[row, column] = unordered[order[row], column]
            boxes[leaf, 3 + column] = min(boxes[leaf, 3 + column], -value)
            if column < 3:
                boxes[leaf, column] = min(boxes[leaf, column], value)
    for node in range(leaves - 1, 0, -1):
        for column in range(7):
            boxes[node, column] = min(boxes[2 * node, column], boxes[2 * node + 1, column])
    return spheres, boxes


@njit(nogil=True, cache=True, error_model="numpy")
def _touches(
    spheres: np.ndarray,
    boxes: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    clearance: float,
    moving: bool,
) -> np.ndarray:
    touched = np.zeros(len(ends), np.bool_)
    leaves, move, inverse = len(boxes) // 2, np.empty(3), np.empty(3)
    for row in range(len(ends)):
        for axis in range(3):
            move[axis] = np.float64(ends[row, axis]) - starts[row, axis]
            inverse[axis] = 1 / move[axis] if move[axis] else 1e300
        length2 = move[0] ** 2 + move[1] ** 2 + move[2] ** 2
        node = 1
        while node and not touched[row]:
            # Clip the segment to the node's box, grown by the reach of its largest sphere.
            enter, leave = 0.0, 1.0 if boxes[node, 6] < np.inf else -1.0
            reach = np.sqrt(clearance**2 + boxes[node, 6] ** 2)
            for axis in range(3):
                a = (boxes[node, axis] - reach - starts[row, axis]) * inverse[axis]
                b = (reach - boxes[node, 3 + axis] - starts[row, axis]) * inverse[axis]
                enter, leave = max(enter, min(a, b)), min(leave, max(a, b))
            if enter <= leave and node < leaves:
                node *= 2
                continue
            if enter <= leave:
                for i in range((node - leaves) * _LEAF, min((node - leaves + 1) * _LEAF, len(spheres))):
                    x = np.float64(spheres[i, 0]) - starts[row, 0]
                    y = np.float64(spheres[i, 1]) - starts[row, 1]
                    z = np.float64(spheres[i, 2]) - starts[row, 2]
                    along = x * move[0] + y * move[1] + z * move[2]
                    t = min(along / length2, 1.0) if along > 0 else 0.0
                    gap2 = (x - t * move[0]) ** 2 + (y - t * move[1]) ** 2 + (z - t * move[2]) ** 2
                    touched[row] |= gap2 <= clearance**2 + spheres[i, 3] ** 2 and (along > 0 or not moving)
            # On to the next sibling, of this node or of its nearest ancestor that has one.
            while node & 1:
                node >>= 1
            node += node > 0
    return touched
