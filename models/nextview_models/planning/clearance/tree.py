"""A tree of boxes around small spheres, to find those that a point or a segment comes near.

SciPy's k-d tree has no segments and no radii. The tree is a heap: node 1 is the root, node i has children
2i and 2i + 1, and the second half are leaves. A node is a row of its box's low corner, then its high one.
"""

from typing import NamedTuple

import numpy as np

from nextview_models.planning.clearance.projection import Point, inlined, kernel

ROOT = 1
_HIGH = 3  # the column where the high corner starts


class Segment(NamedTuple):
    """A point is a segment of no length."""

    start: Point
    move: Point
    inverse: Point  # 1 / move, kept finite


@inlined
def segment_between(start: Point, end: Point) -> Segment:
    x, y, z = end[0] - start[0], end[1] - start[1], end[2] - start[2]
    return Segment(start, (x, y, z), (1 / x if x else 1e300, 1 / y if y else 1e300, 1 / z if z else 1e300))


@inlined
def approach(segment: Segment, point: Point) -> tuple[float, bool]:
    """The squared distance between them, and whether the move draws nearer to the point at all."""
    (x, y, z), (dx, dy, dz) = segment.start, segment.move
    x, y, z = point[0] - x, point[1] - y, point[2] - z
    along = x * dx + y * dy + z * dz
    share = min(along / (dx**2 + dy**2 + dz**2), 1.0) if along > 0 else 0.0
    return (x - share * dx) ** 2 + (y - share * dy) ** 2 + (z - share * dz) ** 2, along > 0


@kernel
def empty_tree(leaves: int) -> np.ndarray:
    """`leaves` is a power of two."""
    boxes = np.full((2 * leaves, 2 * _HIGH), np.inf)
    boxes[:, _HIGH:] = -np.inf
    return boxes


@inlined
def enclose(boxes: np.ndarray, node: int, centre: Point, radius: float) -> None:
    for axis in range(3):
        boxes[node, axis] = min(boxes[node, axis], centre[axis] - radius)
        boxes[node, _HIGH + axis] = max(boxes[node, _HIGH + axis], centre[axis] + radius)


@kernel
def enclose_leaves(boxes: np.ndarray) -> None:
    """Fills in the inner nodes."""
    for node in range(len(boxes) // 2 - 1, 0, -1):
        for low in range(3):
            high = _HIGH + low
            boxes[node, low] = min(boxes[2 * node, low], boxes[2 * node + 1, low])
            boxes[node, high] = max(boxes[2 * node, high], boxes[2 * node + 1, high])


@inlined
def leaf_near(boxes: np.ndarray, node: int, segment: Segment, clearance_m: float) -> int:
    """The first leaf, from `node` on, whose box the segment comes that near to. 0 if there is none."""
    while node:
        # Clip the segment to the grown box. An empty box has its corners the wrong way round.
        enter, leave = 0.0, 1.0 if boxes[node, 0] <= boxes[node, _HIGH] else -1.0
        for axis in range(3):
            a = (boxes[node, axis] - clearance_m - segment.start[axis]) * segment.inverse[axis]
            b = (boxes[node, _HIGH + axis] + clearance_m - segment.start[axis]) * segment.inverse[axis]
            enter, leave = max(enter, min(a, b)), min(leave, max(a, b))
        if enter > leave:
            node = node_after(node)
        elif 2 * node < len(boxes):
            node *= 2
        else:
            break
    return node


@inlined
def node_after(node: int) -> int:
    """The next sibling, of this node or of its nearest ancestor that has one. 0 at the end."""
    while node & 1:
        node >>= 1
    return node + (node > 0)
