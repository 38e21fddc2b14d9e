"""A search of the remnants' balls for those near a point or a segment."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nextview_models.planning.clearance import tree
from nextview_models.planning.clearance.projection import kernel, point_in
from nextview_models.planning.clearance.remnants import Remnant
from nextview_models.planning.clearance.surfels import COLUMNS, RADIUS, evidence_in, is_gone
from nextview_models.planning.clearance.tiles import Images

_LEAF_BALLS = 16


class Balls(NamedTuple):
    """K balls, in the order of the tree's leaves."""

    table: np.ndarray  # (K, COLUMNS) in the world's frame
    first_views: np.ndarray  # (K,) the first view that is later than each
    merged: np.ndarray  # (K,) bool
    boxes: np.ndarray


def gather_balls(remnants: Sequence[Remnant], first_views: Sequence[int]) -> Balls:
    """`first_views` has the index of each record's first view, and then the number of views."""
    table = np.vstack([np.empty((0, COLUMNS)), *(remnant.in_world() for remnant in remnants)])
    counts = [len(remnant.balls) for remnant in remnants]
    later = np.array([first_views[remnant.next_record] for remnant in remnants], np.int64).repeat(counts)
    merged = np.array([remnant.merged for remnant in remnants], bool).repeat(counts)
    # A remnant's balls come block by block of its image, so neighbours in the table are near each other.
    return Balls(table, later, merged, _ball_tree(table))


@kernel
def _ball_tree(table: np.ndarray) -> np.ndarray:
    leaves = 1
    while leaves * _LEAF_BALLS < len(table):
        leaves *= 2
    boxes = tree.empty_tree(leaves)
    for row in range(len(table)):
        tree.enclose(boxes, leaves + row // _LEAF_BALLS, point_in(table, row), table[row, RADIUS])
    tree.enclose_leaves(boxes)
    return boxes


@kernel
def near_balls(
    balls: Balls, images: Images, starts: np.ndarray, ends: np.ndarray, clearance_m: float, moving: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For each segment, as `near_readings`, and the first view later than every merged ball near it."""
    touched, trusted_from = np.zeros(len(ends), np.bool_), np.zeros(len(ends), np.int64)
    table, boxes = balls.table, balls.boxes
    for row in range(len(ends)):
        segment = tree.segment_between(point_in(starts, row), point_in(ends, row))
        leaf = tree.leaf_near(boxes, tree.ROOT, segment, clearance_m)
        while leaf and not touched[row]:
            first = (leaf - len(boxes) // 2) * _LEAF_BALLS
            for ball in range(first, min(first + _LEAF_BALLS, len(table))):
                centre, later = point_in(table, ball), balls.first_views[ball]
                gap2, nears = tree.approach(segment, centre)
                if gap2 > (clearance_m + table[ball, RADIUS]) ** 2:
                    continue
                if balls.merged[ball]:
                    trusted_from[row] = max(trusted_from[row], later)
                elif nears or not moving:
                    evidence = evidence_in(table, ball)
                    touched[row] |= not is_gone(centre, evidence, images.views, later, images.depths)
            leaf = tree.leaf_near(boxes, tree.node_after(leaf), segment, clearance_m)
    return touched, trusted_from
