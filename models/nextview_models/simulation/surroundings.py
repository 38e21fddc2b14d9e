"""What stands around a target of diagonal 1 that rests on z = 0."""

from dataclasses import dataclass

import numpy as np

from nextview_models.simulation.shapes import random_shape
from nextview_models.simulation.shapes.solids import Rng, block, bounds, cylinder, pick, turned, union


@dataclass(frozen=True)
class Surroundings:
    support: np.ndarray  # (T, 3, 3) the surface under the target
    others: list[np.ndarray]  # clutter, walls and boards
    lowest_camera: float

    @property
    def triangles(self) -> np.ndarray:
        return union([self.support, *self.others])


def random_surroundings(rng: Rng, extents: np.ndarray) -> Surroundings:
    footprint, kind = float(np.hypot(*extents[:2])) / 2, rng.random()
    ground, others = 0.0, []
    support = block([*[rng.uniform(12, 40)] * 2, 0.2], [0, 0, -0.1])
    if kind < 0.3:
        ground, top = -rng.uniform(0.8, 5), 2 * footprint + rng.uniform(0.2, 4, 2)
        others.append(support + np.array([0, 0, ground]))
        shift = rng.uniform(-1, 1, 2) * (top / 2 - footprint)
        support = block([*top, 0.06], [*shift, -0.03])
        if kind < 0.03:
            support = cylinder(0.03, ground, 0)
        elif kind < 0.1:
            others += _shelf(rng, extents, footprint)
    if kind >= 0.03:
        others += [clutter(rng, footprint) for _ in range(pick(rng, 0, 0, 1, 1, 2, 2, 3, 3, 4, 6))]
    yaw = rng.uniform(0, 2 * np.pi)
    for corner in range(pick(rng, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 2)):
        length, height = rng.uniform(3, 9), rng.uniform(1, 3.5)
        distance = footprint + 0.06 + rng.uniform(0, 1.2)
        wall = block([0.1, length, height - ground], [distance, 0, (height + ground) / 2])
        others.append(turned(wall, "z", yaw + corner * np.pi / 2))
    if rng.random() < 0.25:
        side, height = rng.uniform(4, 9), rng.uniform(4, 8)
        far = block([0.1, 2 * side, height - ground], [side, 0, (height + ground) / 2])
        others += [turned(far, "z", yaw + i * np.pi / 2) for i in range(4)]
    lowest = rng.uniform(0.05, 0.12) if kind >= 0.03 else ground + 0.1
    return Surroundings(support, others, lowest)


def clutter(rng: Rng, footprint: float) -> np.ndarray:
    if rng.random() < 0.2:
        shape = random_shape(rng) * rng.uniform(0.4, 1.4)
    else:
        size = rng.uniform([0.1, 0.1, 0.15], [0.6, 0.6, 1.2])
        shape = block(size, [0, 0, size[2] / 2], pick(rng, 0, 0, 0, 0, 0.6))
    reach = footprint + np.hypot(*bounds(shape)[1][:2]) + pick(rng, 0.3, 0.3, 0.3, 1.2) * rng.uniform(-0.1, 1)
    shape = turned(shape, "z", rng.uniform(0, np.pi)) + np.array([reach, 0, 0])
    return turned(shape, "z", rng.uniform(0, 2 * np.pi))


def _shelf(rng: Rng, extents: np.ndarray, footprint: float) -> list[np.ndarray]:
    depth, width = 2 * footprint + rng.uniform([0.1, 0.5], [0.6, 4])
    height = extents[2] + rng.uniform(0.1, 0.9)
    boards = [block([depth, width, 0.05], [0, 0, height + 0.025])]
    if rng.random() < 0.7:
        boards.append(block([0.05, width, height], [-depth / 2, 0, height / 2]))
    if rng.random() < 0.5:
        boards += [block([depth, 0.05, height], [0, s * width / 2, height / 2]) for s in (-1, 1)]
    yaw = rng.integers(4) * np.pi / 2
    return [turned(board, "z", yaw) for board in boards]
