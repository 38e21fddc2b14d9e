"""Made things of hand and desk size: tools, cartons, appliances, toys and machine parts."""

import numpy as np

from nextview_models.simulation.shapes.solids import (
    Rng,
    block,
    cylinder,
    lathe,
    mirrored,
    patch,
    pick,
    smooth,
    tube,
    turned,
    union,
    warped,
)


def carton(rng: Rng) -> np.ndarray:
    size = np.exp(rng.uniform(-1.6, 0, 3))
    parts = [block(size, rounding=pick(rng, 0, 0, 0.15, 0.35))]
    if rng.random() < 0.35:
        pitch = min(size[:2]) / rng.integers(1, 4)
        stud = cylinder(0.3 * pitch, 0, pitch * rng.uniform(0.15, 1), 8)
        xs, ys = (np.arange(pitch / 2, side - pitch / 4, pitch)[:6] - side / 2 for side in size[:2])
        parts += [stud + np.array([x, y, size[2] / 2]) for x in xs for y in ys]
    return union(parts)


def tool(rng: Rng) -> np.ndarray:
    """A handle along x with a working end, mostly lying flat."""
    grip, bend = rng.uniform(0.025, 0.1), pick(rng, 0, 0, rng.normal(0, 0.06))
    neck = rng.uniform(0.35, 0.7)
    parts = [tube([[0, 0, 0], [neck / 2, 0, bend], [neck, 0, 0]], grip * rng.uniform(0.7, 1.2, 3))]
    parts.append(tube([[neck, 0, 0], [1, 0, bend]], grip * rng.uniform(0.25, 0.9)))
    kind = rng.integers(6)
    if kind == 0:
        parts.append(block(rng.uniform([0.08, 0.2, 0.06], [0.2, 0.5, 0.16]), [1, 0, 0], pick(rng, 0, 0.5)))
    elif kind == 1:
        blade = block(rng.uniform([0.25, 0.08, 0.01], [0.6, 0.35, 0.04]), [1, 0, bend], pick(rng, 0, 0.5, 1))
        return union([union(parts) * [1, 1, rng.uniform(0.3, 1)], warped(blade, rng, 0.02, 5)])
    elif kind == 2:
        jaws = turned(union(parts) - [0.6, 0, 0], "z", rng.uniform(0.1, 0.5))
        return mirrored(jaws) * [1, 1, rng.uniform(0.5, 2)]
    elif kind == 3:
        body = tube([[0.9, -0.3, 0], [1, rng.uniform(0.3, 0.7), 0]], rng.uniform(0.08, 0.2, 4), 12)
        foot = block(rng.uniform([0.1, 0.3, 0.2], [0.3, 0.55, 0.35]), [0, 0.08, 0], 0.3)
        shape = union([tube([[0, 0, 0], [0.9, 0, 0]], 0.11), body, foot])
        return pick(rng, shape, turned(shape, "y", -np.pi / 2))
    elif kind == 4:
        parts.append(mirrored(tube([[0.9, 0, 0], [1, 0.09, 0], [1.2, 0.07, bend]], 0.5 * grip)))
    return union(parts)


def appliance(rng: Rng) -> np.ndarray:
    """A housing with a bay, a lid or a screen, and small fittings."""
    size, soft, kind = rng.uniform(0.45, 1, 3), pick(rng, 0, 0, 0.2, 0.35), rng.random()
    x, y, z = size
    if kind < 0.3:
        thick = rng.uniform(0.015, 0.08) if kind < 0.2 else rng.uniform(0.15, 0.5)
        lid = turned(block([x, y, 0.025], [x / 2, 0, 0]), "y", -rng.uniform(0.5, 2.3))
        return union([block([x, y, thick], [x / 2, 0, -thick / 2]), lid])
    if kind < 0.42:
        screen = block([rng.uniform(0.02, 0.12), 1.2 * y, 0.7 * z], [0, 0, 0.6 * z], soft)
        return union([screen, cylinder(0.04, 0, 0.4 * z), block([0.3, 0.4, 0.03], rounding=soft)])
    parts = [block(size, [0, 0, z / 2], soft)]
    if kind < 0.7:
        roof, spine = rng.uniform(0.15, 0.4, 2)
        parts = [block([x, y, 0.1 * z], [0, 0, 0.05 * z], soft), block([x, y, roof * z], [0, 0, z], soft)]
        parts.append(block([spine * x, y, z], [(spine - 1) * x / 2, 0, z / 2], soft))
        if rng.random() < 0.6:
            parts.append(cylinder(0.25 * min(x, y), 0, z * rng.uniform(0.3, 0.7)) + np.array([0.2 * x, 0, 0]))
    for _ in range(rng.integers(5)):
        at = rng.uniform(-0.4, 0.4, 3)
        at[rng.integers(3)] = 0.5
        parts.append(block(rng.uniform(0.03, 0.2, 3), at * size + [0, 0, z / 2], pick(rng, 0, 1)))
    return union(parts)


def vehicle(rng: Rng) -> np.ndarray:
    girth = rng.uniform(0.05, 0.2)
    if rng.random() < 0.55:
        parts = [tube([[-0.5, 0, 0.03], [0, 0, 0], [0.5, 0, 0]], girth * np.array([0.3, 0.8, 1, 1, 0.3]), 12)]
        for x, span in ((rng.uniform(-0.1, 0.2), rng.uniform(0.3, 0.6)), (-0.42, rng.uniform(0.1, 0.25))):
            wing = block([span * rng.uniform(0.3, 0.6), span, rng.uniform(0.01, 0.05)], [0, span / 2, 0], 0.4)
            parts.append(turned(wing, "zx", rng.uniform(0, [0.6, 0.2])) + np.array([x, 0, 0]))
        parts.append(block([0.15, 0.02, 0.22], [-0.42, 0, 0.12], 0.4))
    else:
        parts = [block([1, 2.5 * girth, 1.2 * girth], rounding=pick(rng, 0, 0.4))]
        for _ in range(rng.integers(1, 4)):
            cab = rng.uniform([0.1, girth, girth], [0.5, 2.4 * girth, 0.45])
            parts.append(block(cab, [rng.uniform(-0.3, 0.3), 0, cab[2] / 2], pick(rng, 0, 0.4, 0.8)))
    if rng.random() < 0.75:
        wheel = turned(cylinder(rng.uniform(0.04, 0.14), -0.03, 0.03, 12), "x", np.pi / 2)
        parts += [wheel + np.array([x, 1.4 * girth, -girth]) for x in (-0.3, 0.3)]
    return mirrored(union(parts))


def fitting(rng: Rng) -> np.ndarray:
    """Rings, arches, pipes, axles and bent sheets."""
    kind = rng.integers(4)
    if kind == 0:
        angle = np.linspace(0, pick(rng, 2, 1, rng.uniform(1, 2)) * np.pi, 7)
        path = np.stack([np.cos(angle), np.sin(angle), 0 * angle], -1)
        parts = [tube(path, rng.uniform(0.05, 0.35)) * [1, 1, rng.uniform(1, 3)]]
        if rng.random() < 0.5:
            parts += [block([0.45, 0.9, 0.8], end, 0.6) for end in path[[0, -1]]]
        return turned(union(parts), "x", pick(rng, 0, np.pi / 2))
    if kind == 1:
        end = cylinder(rng.uniform(0.2, 0.6), rng.uniform(0.3, 0.8), 1, pick(rng, 6, 16))
        return turned(
            union([end, end * [1, 1, -1], cylinder(rng.uniform(0.05, 0.15), -1, 1)]), "x", np.pi / 2
        )
    if kind == 2:
        bore, length = rng.uniform(0.4, 0.95), rng.uniform(0.4, 4)
        pipe = lathe([bore, 1, 1, bore, bore], [0, 0, length, length, 0], pick(rng, 4, 20))
        return turned(pipe, "x", pick(rng, 0, np.pi / 2))
    profile = smooth(rng.uniform(0, 1, (rng.integers(3, 5), 2)), 9)
    rows = [np.insert(profile, 1, y, axis=1) for y in np.linspace(0, rng.uniform(0.3, 1.2), 4)]
    return warped(patch(np.array(rows)), rng, 0.05, 2)
