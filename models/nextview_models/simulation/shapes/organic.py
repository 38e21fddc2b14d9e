"""Grown forms: fruit and stones, animals, figures, heads and plants."""

import numpy as np

from nextview_models.simulation.shapes.solids import (
    Rng,
    block,
    cylinder,
    lathe,
    lump,
    mirrored,
    pick,
    tube,
    turned,
    union,
    warped,
)


def fruit(rng: Rng) -> np.ndarray:
    if rng.random() < 0.15:
        return tube([[-1, 0, 0], [0, rng.uniform(0, 0.6), 0], [1, 0, 0]], [0.05, 0.2, 0.25, 0.2, 0.05], 12)
    angle = np.linspace(0, np.pi, 13)
    dimple = 1 - pick(rng, 0, rng.uniform(0, 0.3)) * np.cos(angle) ** 16
    radius = np.sin(angle) * (1 + pick(rng, 0, rng.uniform(-0.45, 0.45)) * np.cos(angle))
    shape = lathe(radius, -np.cos(angle) * dimple * pick(rng, 1, rng.uniform(0.7, 1.6)), 22)
    shape = warped(shape, rng, pick(rng, 0, 0.03, 0.15), 1.8)
    return turned(shape, "x", pick(rng, 0, np.pi / 2))


def _head(rng: Rng, size: float) -> np.ndarray:
    parts = [lump(rng, rng.uniform(0.8, 1.2, 3))]
    parts.append(lump(rng, rng.uniform([0.3, 0.2, 0.2], [1.0, 0.6, 0.6]), [0.45, 0, rng.uniform(-0.35, 0)]))
    for _ in range(rng.integers(3)):
        root = np.array([-0.1, rng.uniform(0.2, 0.4), rng.uniform(0.1, 0.35)])
        tip = root + rng.uniform([-0.6, 0, -0.1], [0.2, 0.6, 0.8])
        horn = tube([root, (root + tip) / 2 + rng.normal(0, 0.12, 3), tip], [0.14, 0.1, 0.02], 6)
        parts.append(mirrored(pick(rng, horn, lump(rng, [0.12, 0.4, 0.45], root * 1.4))))
    return union(parts) * size


def animal(rng: Rng) -> np.ndarray:
    """A trunk along x with a head, a tail, and legs or fins."""
    girth, pairs = rng.uniform(0.22, 0.7), pick(rng, 0, 2, 2, 2, 2, 4)
    parts = [lump(rng, [1.05, girth * rng.uniform(0.6, 1.1), girth])]
    leg, stout = rng.uniform(0.1, 0.7), girth * rng.uniform(0.1, 0.25) / (1 + pairs // 4)
    spread = 0.5 if pairs == 4 else rng.uniform(0, 0.1)
    for x in np.linspace(-0.3, 0.3, pairs):
        hip = np.array([x, 0.25 * girth, 0])
        foot = hip + np.array([rng.normal(0, 0.08), spread, -girth / 2 - leg / (1 + pairs // 4)])
        knee = (hip + foot) / 2 + [rng.normal(0, 0.05), spread / 4, spread / 2]
        parts.append(mirrored(tube([hip, knee, foot], [1.8 * stout, stout, 0.8 * stout])))
    if pairs:
        head = np.array([rng.uniform(0.45, 0.7), 0, rng.uniform(0, 0.55)])
        parts += [
            tube([[0.3, 0, 0], head], [0.35 * girth, 0.22 * girth]),
            _head(rng, rng.uniform(0.18, 0.5)) + head,
        ]
        tail = np.cumsum(
            [[-0.45, 0, 0.1 * girth], *rng.normal([-0.12, 0, 0.05], [0.08, 0.04, 0.15], (3, 3))], 0
        )
        parts.append(tube(tail, [0.05, 0.02]))
    else:
        parts += [lump(rng, [0.3, 0.04, 0.45], [-0.58, 0, 0]), lump(rng, [0.4, 0.03, 0.3], [0, 0, girth / 2])]
        parts.append(mirrored(lump(rng, [0.18, rng.uniform(0.2, 0.8), 0.03], [0.15, girth / 2, -0.05])))
    return warped(turned(union(parts), "y", -pick(rng, 0, 0, 0, rng.uniform(0, 0.9))), rng, 0.03, 2)


def figure(rng: Rng) -> np.ndarray:
    """An upright body, standing or seated."""
    girth, leg = rng.uniform(0.35, 0.9), pick(rng, 0.05, rng.uniform(0.1, 0.9))
    parts = [lump(rng, [girth * rng.uniform(0.6, 1), girth, 1.05])]
    parts.append(_head(rng, rng.uniform(0.3, 0.75)) + np.array([0.05, 0, 0.65]))
    for side in (-1, 1):
        shoulder = np.array([0, side * 0.4 * girth, 0.25])
        arm = shoulder + np.cumsum([[0, 0, 0], *rng.normal([0.08, side * 0.12, -0.2], 0.12, (2, 3))], 0)
        parts.append(tube(arm, girth * np.array([0.2, 0.11])))
        foot = np.array([rng.uniform(0, 0.2), side * 0.28 * girth, -0.5 - leg])
        parts += [tube([foot * [0, 1, 0] - [0, 0, 0.25], foot], [0.25 * girth, 0.13 * girth])]
        parts += [lump(rng, [0.35, 0.2, 0.12], foot + np.array([0.1, 0, 0]))]
    return union(parts)


def bust(rng: Rng) -> np.ndarray:
    parts = [_head(rng, 1.0)]
    if rng.random() < 0.7:
        parts.append(tube([[-0.1, 0, 0], [-0.2, 0, -0.9]], 0.3, 12))
        parts.append(lump(rng, rng.uniform([0.7, 0.8, 0.6], [1.1, 1.9, 1.1]), [-0.15, 0, -1.05]))
        parts.append(pick(rng, cylinder(0.45, -1.9, -1.3), block([0.8, 0.9, 0.5], [-0.1, 0, -1.4])))
    return warped(union(parts), rng, 0.02, 7)


def growth(rng: Rng) -> np.ndarray:
    """Lumps and limbs that sprout from each other: roots, corals, shoes, plants."""
    tips, parts, leafy = (
        [np.zeros(3)],
        [lump(rng, rng.uniform(0.3, 0.9, 3), roughness=0.12)],
        rng.random() < 0.4,
    )
    for _ in range(rng.integers(6, 14) if leafy else rng.integers(1, 6)):
        path = pick(rng, *tips) + np.cumsum([[0, 0, 0], *rng.normal([0, 0, 0.2], 0.22, (2, 3))], 0)
        tips.append(path[-1])
        parts.append(tube(path, 0.02 if leafy else rng.uniform(0.05, 0.28, 3), 5 if leafy else 10))
        leaf = turned(block([0.45, 0.25, 0.01], rounding=1), "xyz", rng.uniform(-1, 1, 3))
        parts.append((leaf if leafy else lump(rng, rng.uniform(0.15, 0.6, 3))) + path[-1])
    return union(parts)
