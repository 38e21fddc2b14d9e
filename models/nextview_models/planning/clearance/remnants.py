"""What is kept of a record that a scene lets go: the obstacles that no later record has seen, or seen past.

They are solid balls around a few readings each. When there are too many, old ones are merged into larger
balls, which only say that an obstacle was somewhere inside.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.camera import Camera
from nextview_models.mapping.records import DepthView, Record, depth_record
from nextview_models.planning.clearance import surfels
from nextview_models.planning.clearance.projection import (
    PROJECTION,
    Projection,
    inlined,
    kernel,
    lift,
    pixel_index,
    point_in,
    projection_of,
    to_world,
)
from nextview_models.planning.clearance.surfels import COARSEST, COLUMNS, PATIENCE, PITCH, RADIUS

_BALL_PX = 4  # a ball holds the readings of this many pixels each way that lie on one surface
# A later reading stands in for a ball if at most this much coarser, and still sure to hit the thing.
_COARSEST_STAND_IN = 2.0
_CELL_GROWTH = 1.5


@dataclass(frozen=True, eq=False)
class Remnant:
    balls: np.ndarray  # (n, COLUMNS) float32: a table of surfels, in the sensor's frame
    world_from_sensor: np.ndarray  # (4, 4)
    next_record: int  # the index of the first of the scene's records that is later than it
    merged: bool = False

    def in_world(self) -> np.ndarray:
        """The balls as float64."""
        balls, pose = self.balls.astype(np.float64), self.world_from_sensor
        balls[:, :3] = balls[:, :3] @ pose[:3, :3].T + pose[:3, 3]
        return balls


def balls_of(record: Record) -> np.ndarray:
    """Balls in the sensor's frame that hold all its readings."""
    return np.vstack([np.empty((0, COLUMNS)), *map(_view_balls, record.views)]).astype(np.float32)


def standing_balls(remnants: Sequence[Remnant], records: Sequence[Record]) -> list[np.ndarray]:
    """Each remnant's balls, less those that its later records replace or clear. None may be merged."""
    views, first_views, pixels = [], [0], 0
    for record in records:
        for view in record.views:
            views.append(projection_of(view, record.world_from_sensor, pixels))
            pixels += view.depth_m.size
        first_views.append(len(views))
    images = [view.depth_m.ravel() for record in records for view in record.views]
    projections, depths = np.array(views, PROJECTION), np.concatenate([np.empty(0, np.float32), *images])
    return [
        remnant.balls[~_are_gone(remnant.in_world(), projections, first_views[remnant.next_record], depths)]
        for remnant in remnants
    ]


def merge_remnants(groups: Sequence[Sequence[Remnant]], most_balls: int) -> list[np.ndarray]:
    """For each group, balls that hold all of its own, in the frame of its last sensor.

    They are merged in the cells of one grid, the finest that leaves `most_balls`, or else one a group.
    """
    tables = [_in_last_frame(group) for group in groups]
    cell_m = max(float(np.median(np.concatenate(tables)[:, RADIUS])), 1e-6)
    while True:
        cells = [_cells(table, cell_m) for table in tables]
        if sum(labels.max() + 1 for labels in cells) <= max(most_balls, len(groups)):
            return [_enclose(*pair).astype(np.float32) for pair in zip(tables, cells, strict=True)]
        cell_m *= _CELL_GROWTH


def warm_up() -> None:
    """Loads the kernels, so that the first scene to fill up does not wait for the compiler."""
    record = depth_record(np.ones((2, 2), np.float32), np.eye(4), Camera(2, 2, 2.0, 2.0, 0.5, 0.5))
    remnant = Remnant(balls_of(record), record.world_from_sensor, 0)
    standing_balls([remnant], [record])
    merge_remnants([[remnant]], 1)


def _in_last_frame(group: Sequence[Remnant]) -> np.ndarray:
    balls, pose = np.vstack([remnant.in_world() for remnant in group]), group[-1].world_from_sensor
    balls[:, :3] = np.linalg.solve(pose[:3, :3], (balls[:, :3] - pose[:3, 3]).T).T
    return balls


def _cells(balls: np.ndarray, cell_m: float) -> np.ndarray:
    """Labels from 0 up. Two cells that share one by chance only make a larger ball."""
    x, y, z = np.minimum((balls[:, :3] - balls[:, :3].min(0)) // cell_m, 2**62).astype(np.int64).T
    return np.unique(x << 42 ^ y << 21 ^ z, return_inverse=True)[1]


def _view_balls(view: DepthView) -> np.ndarray:
    projection = projection_of(view, np.eye(4))
    widths = surfels.thing_widths(projection, view.depth_m, view.clear_m)
    return _enclose(*_labelled_surfels(projection, view.depth_m.ravel(), widths))


@kernel
def _labelled_surfels(
    view: Projection, depths: np.ndarray, widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A view's readings as a table of surfels, and labels from 0 up that group them into balls."""
    table, labels = np.empty((len(depths), COLUMNS)), np.empty(len(depths), np.int64)
    seeds = np.empty(_BALL_PX**2)  # the depths at which the present block's balls were started
    count = balls = 0
    for top in range(0, view.height, _BALL_PX):
        for left in range(0, view.width, _BALL_PX):
            layers = 0
            for v in range(top, min(top + _BALL_PX, view.height)):
                for u in range(left, min(left + _BALL_PX, view.width)):
                    depth = depths[pixel_index(view, v, u)]
                    if not 0 < depth < math.inf:
                        continue
                    pitch_m, coarsest_m, patience = surfels.evidence_at(view, depth, widths[v, u])
                    layer = 0
                    while layer < layers and abs(depth - seeds[layer]) > _BALL_PX * pitch_m:
                        layer += 1
                    if layer == layers:
                        seeds[layer], layers = depth, layers + 1
                    labels[count] = balls + layer
                    table[count, 0], table[count, 1], table[count, 2] = to_world(
                        view, lift(view, v, u, depth)
                    )
                    table[count, RADIUS] = surfels.radius_at(view, depths, v, u)
                    table[count, PITCH] = max(pitch_m, min(_COARSEST_STAND_IN * pitch_m, coarsest_m))
                    table[count, COARSEST], table[count, PATIENCE] = coarsest_m, patience
                    count += 1
            balls += layers
    return table[:count], labels[:count]


@kernel
def _enclose(table: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each label, a ball around its rows that is as hard to clear as any of them.

    Its centre is that of its most central row, so that it lies on the surface, where later views look for it.
    """
    count = labels.max() + 1 if len(labels) else 0
    means, members = np.zeros((count, 3)), np.bincount(labels)
    for row, label in enumerate(labels):
        for axis in range(3):
            means[label, axis] += table[row, axis] / members[label]
    balls, nearest = np.empty((count, COLUMNS)), np.full(count, np.inf)
    for row, label in enumerate(labels):
        distance = _distance(table, row, means, label)
        if distance < nearest[label]:
            nearest[label] = distance
            for column in range(COLUMNS):
                balls[label, column] = table[row, column]
    for row, label in enumerate(labels):
        balls[label, RADIUS] = max(
            balls[label, RADIUS], _distance(table, row, balls, label) + table[row, RADIUS]
        )
        balls[label, PITCH] = min(balls[label, PITCH], table[row, PITCH])
        balls[label, COARSEST] = min(balls[label, COARSEST], table[row, COARSEST])
        balls[label, PATIENCE] = max(balls[label, PATIENCE], table[row, PATIENCE])
    return balls


@inlined
def _distance(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    return math.sqrt((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2)


@kernel
def _are_gone(balls: np.ndarray, views: np.ndarray, first_view: int, depths: np.ndarray) -> np.ndarray:
    gone = np.empty(len(balls), np.bool_)
    for row in range(len(balls)):
        evidence = surfels.evidence_in(balls, row)
        gone[row] = surfels.is_gone(point_in(balls, row), evidence, views, first_view, depths)
    return gone
