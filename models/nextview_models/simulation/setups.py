"""The set-ups that robots scan in, and what stands around a target of diagonal 1 in each."""

import enum

import numpy as np
from scipy.spatial.transform import Rotation

from nextview_models.simulation.shapes import random_shape
from nextview_models.simulation.shapes.solids import Rng, block, bounds, cylinder, grounded, pick, turned
from nextview_models.simulation.surroundings import Surroundings, clutter, random_surroundings

_NO_FLOOR = -np.inf


class Setup(enum.StrEnum):
    OPEN = "open"  # free-standing, and filling a small image
    LENS = "lens"  # the same, through any lens at any resolution
    TABLE = "table"  # small in a wide image, as before a wrist camera
    CROWD = "crowd"  # among neighbours that touch it
    SHELF = "shelf"
    BIN = "bin"
    HELD = "held"  # turned by a gripper, and seen from every side
    HANGING = "hanging"
    WALL = "wall"  # mounted on one
    ROOM = "room"  # furniture, with walls and other furniture in the way
    STRUCTURE = "structure"  # up to 50 m, and no view sees it whole


TRAINING_SETUPS = {
    Setup.OPEN: 0.27,
    Setup.LENS: 0.09,
    Setup.TABLE: 0.11,
    Setup.CROWD: 0.1,
    Setup.SHELF: 0.09,
    Setup.BIN: 0.03,
    Setup.HELD: 0.1,
    Setup.HANGING: 0.015,
    Setup.WALL: 0.025,
    Setup.ROOM: 0.1,
    Setup.STRUCTURE: 0.07,
}


def place(rng: Rng, setup: Setup, target: np.ndarray) -> tuple[np.ndarray, Surroundings]:
    """The target as it is posed, still over the origin and down to z = 0, and its surroundings."""
    if setup is Setup.HELD:
        target = grounded(target @ Rotation.random(random_state=rng).as_matrix())
    elif setup not in (Setup.OPEN, Setup.WALL) and rng.random() < (0.2 if setup is Setup.ROOM else 0.6):
        target = grounded(turned(target, "z", rng.uniform(0, 2 * np.pi)))
    return target, _BUILDERS[setup](rng, target)


def _open(rng: Rng, target: np.ndarray) -> Surroundings:
    low, high = bounds(target)
    return random_surroundings(rng, high - low)


def _floor(height: float) -> np.ndarray:
    return block([300, 300, 0.2], [0, 0, height - 0.1])


def _footprint(target: np.ndarray) -> float:
    return float(np.hypot(*bounds(target)[1][:2]))


def _table(rng: Rng, target: np.ndarray) -> Surroundings:
    top, ground = np.exp(rng.uniform(np.log(2), np.log(16))) * rng.uniform(0.7, 1, 2), -rng.uniform(1.2, 8)
    shift = rng.uniform(-0.6, 0.6, 2) * (top / 2 - 0.5)
    others = [_floor(ground), *(clutter(rng, _footprint(target)) for _ in range(pick(rng, 0, 0, 0, 1, 2)))]
    # Some tables of candidates take no notice of the table top, and go under it.
    lowest = ground + 0.1 if rng.random() < 0.2 else rng.uniform(0.1, 0.6)
    return Surroundings(block([*top, 0.06], [*shift, -0.03]), others, lowest)


def _neighbours(rng: Rng, target: np.ndarray, count: int, widest_gap: float) -> list[np.ndarray]:
    """Each is slid toward the target until their outlines along that bearing are a small gap apart."""
    placed = []
    for bearing in rng.uniform(0, 2 * np.pi) + (np.arange(count) + rng.normal(0, 0.1, count)) * (
        2 * np.pi / max(count, 3)
    ):
        shape = random_shape(rng) if rng.random() < 0.75 else grounded(block(rng.uniform(0.3, 1, 3)))
        shape = turned(shape, "z", rng.uniform(0, np.pi)) * rng.uniform(0.5, 1.3)
        outward = np.array([np.cos(bearing), np.sin(bearing), 0])
        gap = pick(rng, 0, rng.uniform(0, widest_gap))
        placed.append(shape + outward * ((target @ outward).max() - (shape @ outward).min() + gap))
    return placed


def _crowd(rng: Rng, target: np.ndarray) -> Surroundings:
    table = _table(rng, target)
    others = [table.others[0], *_neighbours(rng, target, int(rng.integers(2, 6)), 0.08)]
    return Surroundings(table.support, others, rng.uniform(0.1, 0.6))


def _shelf(rng: Rng, target: np.ndarray) -> Surroundings:
    """A compartment that is open toward -x, before the whole unit is turned."""
    yaw, thickness = pick(rng, *np.arange(4) * np.pi / 2, rng.uniform(0, 2 * np.pi)), rng.uniform(0.01, 0.08)
    x, y, z = np.abs(turned(target, "z", -yaw)).max((0, 1)) + rng.uniform([0.04, 0.15, 0.15], [0.6, 1.6, 1.4])
    width, height, ground = 2 * y + pick(rng, 0, rng.uniform(2, 12)), rng.uniform(3, 14), -rng.uniform(1, 7)
    levels = [block([2 * x, width, thickness], [0, 0, level * z - thickness / 2]) for level in (0, 1, 2, -1)]
    upright = [block([thickness, width, height - ground], [x, 0, (height + ground) / 2])] * (
        rng.random() < 0.9
    )
    for side in (-1, 1) if rng.random() < 0.8 else ():
        upright.append(block([2 * x, thickness, height - ground], [0, side * y, (height + ground) / 2]))
    boards = [turned(board, "z", yaw) for board in (*levels[: pick(rng, 3, 4)], *upright)]
    others = [*boards[1:], _floor(ground), *_neighbours(rng, target, pick(rng, 0, 0, 0, 1), 0.2)]
    return Surroundings(boards[0], others, ground + 0.1 if rng.random() < 0.25 else 0.05)


def _bin(rng: Rng, target: np.ndarray) -> Surroundings:
    x, y, top = bounds(target)[1] + rng.uniform([0.05, 0.05, -0.1], [1, 1, 0.6])
    height, table = max(top, 0.15), _table(rng, target)
    walls = [block([0.02, 2 * y, height], [side * x, 0, height / 2]) for side in (-1, 1)]
    walls += [block([2 * x, 0.02, height], [0, side * y, height / 2]) for side in (-1, 1)]
    others = [table.others[0], *walls, *_neighbours(rng, target, pick(rng, 0, 0, 1, 2), 0.1)]
    return Surroundings(table.support, others, 0.2)


def _backdrop(rng: Rng) -> list[np.ndarray]:
    """A room beyond all cameras, or nothing."""
    return [block(rng.uniform(22, 40, 3))] * (rng.random() < 0.35)


def _held(rng: Rng, target: np.ndarray) -> Surroundings:
    axis, sign, corners = rng.integers(3), pick(rng, -1, 1), target.reshape(-1, 3)
    grip, size = corners[(sign * corners[:, axis]).argmax()], rng.uniform(0.06, 0.25, 3)
    size[axis] = rng.uniform(0.5, 2)
    gripper = block(size, grip + np.eye(3)[axis] * sign * (size[axis] / 2 - 0.02))
    return Surroundings(gripper, _backdrop(rng), _NO_FLOOR)


def _hanging(rng: Rng, target: np.ndarray) -> Surroundings:
    top, ground = bounds(target)[1][2], -rng.uniform(1.5, 5)
    ceiling = top + pick(rng, 0.0, rng.uniform(0.2, 2))
    cord = cylinder(0.01, top - 0.02, ceiling + 0.1, 6)
    return Surroundings(_floor(ceiling + 0.2), [cord, _floor(ground)], ground + 0.1)


def _wall(rng: Rng, target: np.ndarray) -> Surroundings:
    ground, quarter = -rng.uniform(0.5, 4), rng.integers(4)
    back = bounds(target)[1][quarter % 2]
    wall = block([0.2, rng.uniform(5, 30), 14], [back + 0.1, 0, ground + 7])
    return Surroundings(turned(wall, "z", quarter * np.pi / 2), [_floor(ground)], ground + 0.1)


def _room(rng: Rng, target: np.ndarray) -> Surroundings:
    half, height, others = bounds(target)[1], rng.uniform(1.2, 4), []
    for quarter in rng.permutation(4)[: rng.integers(1, 5)]:
        # Furniture often stands against a wall. Farther walls are partitions, with a way around them.
        gap = pick(rng, rng.uniform(0.01, 0.15), rng.uniform(0.3, 2), rng.uniform(1, 6), rng.uniform(2, 9))
        length = rng.uniform(1.5, 6) + gap * rng.uniform(0, 2.5)
        center = [half[quarter % 2] + gap + 0.04, rng.uniform(-0.4, 0.4) * length, height / 2]
        others.append(turned(block([0.08, length, height], center), "z", quarter * np.pi / 2))
    others += _neighbours(rng, target, pick(rng, 0, 1, 1, 2, 3), 0.4)
    for _ in range(rng.integers(1, 7)):
        others.append(clutter(rng, _footprint(target) + rng.uniform(0, 2.5)) * rng.uniform(1, 2))
    return Surroundings(_floor(0), others, 0.08)


def _structure(rng: Rng, target: np.ndarray) -> Surroundings:
    outbuildings = [clutter(rng, _footprint(target)) for _ in range(pick(rng, 0, 0, 0, 1, 2))]
    return Surroundings(_floor(0), outbuildings, 0.03)


_BUILDERS = {
    Setup.OPEN: _open,
    Setup.LENS: _open,
    Setup.TABLE: _table,
    Setup.CROWD: _crowd,
    Setup.SHELF: _shelf,
    Setup.BIN: _bin,
    Setup.HELD: _held,
    Setup.HANGING: _hanging,
    Setup.WALL: _wall,
    Setup.ROOM: _room,
    Setup.STRUCTURE: _structure,
}
