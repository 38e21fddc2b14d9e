"""Tables, seats, beds, cabinets and frames, in rough metres. The front faces +x."""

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
)


def _base(rng: Rng, depth: float, width: float, height: float) -> np.ndarray:
    """Whatever holds a top up: legs, a pedestal, side panels or runners."""
    kind, thick = rng.random(), rng.uniform(0.012, 0.04)
    x, y = np.array([depth, width]) / 2 * rng.uniform(0.7, 1.0) - thick
    if kind < 0.6:
        splay, sides, taper = pick(rng, 1, 1, rng.uniform(1, 1.35)), pick(rng, 4, 8), rng.uniform(0.5, 1.1)
        parts = [
            tube([[s * x, y, height], [s * x * splay, y * splay, 0]], [thick, thick * taper], sides)
            for s in (-1, 1)
        ]
        if rng.random() < 0.35:
            z = height * rng.uniform(0.15, 0.5)
            parts += [block([2 * x, thick, thick], [0, y, z]), block([thick, y, thick], [0, y / 2, z])]
        if rng.random() < 0.4:
            apron = height * rng.uniform(0.06, 0.2)
            parts.append(block([2 * x, 0.02, apron], [0, y, height - apron / 2]))
            parts += [block([0.02, y, apron], [s * x, y / 2, height - apron / 2]) for s in (-1, 1)]
        return mirrored(union(parts))
    if kind < 0.77:
        reach, stem = min(depth, width) * rng.uniform(0.3, 0.55), thick * rng.uniform(1, 3)
        if rng.random() < 0.5:
            return lathe([reach, reach, stem, stem], [0, 0.02, height * rng.uniform(0.04, 0.3), height])
        foot, count = (
            tube([[0, 0, height * rng.uniform(0.1, 0.4)], [reach, 0, thick]], thick),
            rng.integers(3, 6),
        )
        feet = [turned(foot, "z", 2 * np.pi * i / count) for i in range(count)]
        return union([cylinder(stem, 0.1 * height, height), *feet])
    if kind < 0.9:
        sides = mirrored(block([2 * x, 2 * thick, height], [0, y, height / 2]))
        brace = height * rng.uniform(0.1, 0.9)
        return union([sides, block([thick, 2 * y, brace], [pick(rng, 0, -x), 0, height - brace / 2])])
    crossed = pick(rng, 1, -1)
    struts = [tube([[s * x, y, height], [s * crossed * x, y, 0]], thick * 0.7) for s in (-1, 1)]
    return mirrored(union([*struts, block([2 * x, thick, thick], [0, y, thick / 2])]))


def table(rng: Rng) -> np.ndarray:
    depth, height, thick = rng.uniform(0.4, 1.0), rng.uniform(0.3, 0.85), rng.uniform(0.015, 0.08)
    if rng.random() < 0.3:
        width = depth * pick(rng, 1, 1, rng.uniform(1, 1.8))
        top = cylinder(0.5, height, height + thick, 24) * [depth, width, 1]
        return union([top, _base(rng, 0.75 * depth, 0.75 * width, height)])
    width = depth * rng.uniform(1, 2.4)
    parts = [block([depth, width, thick], [0, 0, height + thick / 2]), _base(rng, depth, width, height)]
    if rng.random() < 0.25:
        parts.append(block([0.85 * depth, 0.85 * width, 0.02], [0, 0, height * rng.uniform(0.2, 0.7)]))
    elif rng.random() < 0.35:
        drop, span = height * rng.uniform(0.2, 1), width * rng.uniform(0.25, 0.4)
        drawers = block([0.9 * depth, span, drop], [0, 0.48 * width - span / 2, height - drop / 2])
        parts.append(pick(rng, drawers, mirrored(drawers)))
    if rng.random() < 0.15:
        parts.append(pick(rng, cabinet, frame)(rng) * 0.35 + [-0.25 * depth, 0, height])
    return union(parts)


def _backrest(rng: Rng, width: float, height: float) -> np.ndarray:
    kind, thick = rng.random(), rng.uniform(0.015, 0.04)
    posts = mirrored(block([thick, thick, height], [0, (width - thick) / 2, height / 2]))
    if kind < 0.35:
        return block([rng.uniform(0.02, 0.12), width, height], [0, 0, height / 2], pick(rng, 0, 0.3, 0.5))
    if kind < 0.55:
        y, z = np.meshgrid(np.linspace(-1, 1, 9), np.linspace(0, 1, 5))
        top = 1 - rng.uniform(0, 0.6) * y**2
        shell = patch(
            np.stack([rng.uniform(0.05, 0.35) * np.abs(y) ** 3, y * width / 2, z * height * top], -1)
        )
        return union([shell, shell - [thick / 2, 0, 0]])
    rail = height * rng.uniform(0.1, 0.55)
    parts = [posts, block([thick, width, rail], [0, 0, height - rail / 2])]
    if kind < 0.85:
        for at in np.linspace(0, 1, rng.integers(3, 8))[1:-1]:
            upright = block([0.015, 0.03, height], [0, width * (at - 0.5), height / 2])
            parts.append(upright if kind < 0.7 else block([0.015, width, 0.04], [0, 0, height * at]))
    return union(parts)


def chair(rng: Rng) -> np.ndarray:
    depth, width, height = rng.uniform(0.35, 0.6), rng.uniform(0.35, 0.65), rng.uniform(0.3, 0.75)
    thick = rng.uniform(0.02, 0.12)
    seat = block([depth, width, thick], [0, 0, height + thick / 2], pick(rng, 0, 0.3, 0.6))
    if rng.random() < 0.2:
        seat = cylinder(depth * 0.6, height, height + thick)
    parts = [seat, _base(rng, depth, width, height)]
    if rng.random() < 0.8:
        back = turned(_backrest(rng, width, rng.uniform(0.2, 0.65)), "y", -rng.uniform(0, 0.3))
        parts.append(back + np.array([-depth / 2, 0, height]))
        if rng.random() < 0.35:
            y, z = width / 2, height + rng.uniform(0.15, 0.25)
            post = block(
                [pick(rng, 0.03, 0.03, 0.8 * depth), 0.03, z - height], [0.1 * depth, y, (z + height) / 2]
            )
            parts.append(mirrored(union([block([0.9 * depth, 0.05, 0.03], [-0.1 * depth, y, z]), post])))
    return union(parts)


def sofa(rng: Rng) -> np.ndarray:
    seats, soft = rng.integers(1, 4), pick(rng, 0, 0.2, 0.3, 0.45)
    depth, each, lift = (
        rng.uniform(0.7, 1.0),
        rng.uniform(0.5, 0.8),
        pick(rng, 0, 0.04, rng.uniform(0.05, 0.25)),
    )
    width, body, back, wall = (
        seats * each,
        rng.uniform(0.12, 0.3),
        rng.uniform(0.55, 0.95),
        rng.uniform(0.08, 0.28),
    )
    parts = [block([depth, width, body], [0, 0, body / 2], soft / 2)]
    parts.append(block([wall, width + wall, back], [(wall - depth) / 2, 0, back / 2], soft))
    if rng.random() < 0.85:
        arm = back * rng.uniform(0.55, 1)
        parts.append(mirrored(block([depth, wall, arm], [0, (width + wall) / 2, arm / 2], soft)))
    pillows = rng.random() < 0.6
    for y in (np.arange(seats) + 0.5) * each - width / 2:
        parts.append(block([depth - wall, each, 0.16], [wall / 2, y, body + 0.07], 0.3))
        if pillows:
            pillow = turned(block([0.16, each * rng.uniform(0.7, 1), 0.42], rounding=0.5), "y", -0.25)
            parts.append(pillow + np.array([wall - depth / 2 + 0.08, y, body + 0.33]))
    if seats > 1 and rng.random() < 0.2:
        parts.append(
            block([0.7, each, body + 0.15], [depth / 2 + 0.3, (width - each) / 2, body / 2 + 0.075], soft)
        )
    shape = union(parts) + np.array([0, 0, lift])
    return union([shape, _base(rng, depth, width, lift)]) if lift else shape


def bed(rng: Rng) -> np.ndarray:
    width, lift, thick = rng.uniform(0.9, 1.9), rng.uniform(0.01, 0.3), rng.uniform(0.15, 0.45)
    parts = [
        block([2, width, thick], [0, 0, lift + thick / 2], pick(rng, 0, 0.2)),
        _base(rng, 2, width, lift),
    ]
    parts.append(_backrest(rng, width, rng.uniform(0.7, 1.2)) - [1, 0, 0])
    if rng.random() < 0.4:
        parts.append(_backrest(rng, width, rng.uniform(0.4, 0.8)) * [-1, 1, 1] + [1, 0, 0])
    pillow = turned(block([0.4, 0.4 * width, 0.15], rounding=0.6), "y", rng.uniform(0, 0.8))
    parts.append(mirrored(pillow + np.array([-0.75, width / 4, lift + thick + 0.08])))
    return union(parts)


def cabinet(rng: Rng) -> np.ndarray:
    """A carcass of bays, each open or closed: bookcases, racks, dressers and bedside tables."""
    depth, width, height = rng.uniform(0.25, 0.6), rng.uniform(0.35, 1.5), rng.uniform(0.35, 1.9)
    thick, closed = rng.uniform(0.012, 0.04), pick(rng, 0, 0, 0.5, 1, 1)
    levels = np.linspace(thick / 2, height, rng.integers(2, 4 + int(2 * height)))
    edges = np.linspace(-width / 2, width / 2, rng.integers(2, 3 + int(2 * width)))
    parts = [block([depth, width, thick], [0, 0, z]) for z in levels]
    parts.append(block([depth * rng.uniform(1, 1.12), width + rng.uniform(0, 0.08), thick], [0, 0, height]))
    if closed or rng.random() < 0.7:
        parts += [block([depth, thick, height], [0, y, height / 2]) for y in edges]
        if closed or rng.random() < 0.7:
            parts.append(block([thick, width, height], [-depth / 2, 0, height / 2]))
    else:
        parts += [
            mirrored(block([thick, thick, height], [s * depth / 2, width / 2, height / 2])) for s in (-1, 1)
        ]
    tall, wide, stocked = levels[1] - levels[0], edges[1] - edges[0], rng.random() < 0.3
    for z in levels[:-1]:
        shut = rng.random() < closed
        for y in edges[:-1] + wide / 2:
            if shut:
                parts.append(block([thick, wide - 0.01, tall - 0.01], [depth / 2, y, z + tall / 2]))
                parts.append(block([0.05, 0.25 * wide, 0.02], [depth / 2 + 0.02, y, z + tall / 2]))
            elif stocked and rng.random() < 0.7:
                size = np.array([depth, wide, tall]) * rng.uniform(0.3, 0.85, 3)
                parts.append(block(size, [0, y, z + size[2] / 2], pick(rng, 0, 0, 0.6)))
    lift = pick(rng, 0, 0, rng.uniform(0.03, 0.15), rng.uniform(0.1, 0.5))
    shape = union(parts) + np.array([0, 0, lift])
    return union([shape, _base(rng, depth, width, lift)]) if lift else shape


def frame(rng: Rng) -> np.ndarray:
    """Bars with pads and panels: racks, stands, machines."""
    size, thick = rng.uniform(0.4, 1.6, 3), rng.uniform(0.012, 0.05)
    joints = [np.array([s * size[0] / 2, size[1] / 2 * rng.random(), thick]) for s in (-1, 1)]
    parts = [tube(joints, thick), *(tube([j, j * [1, 0, 1]], thick) for j in joints)]
    for _ in range(rng.integers(3, 9)):
        start = pick(rng, *joints)
        end = np.where(rng.random(3) < 0.6, rng.uniform([-0.5, 0, 0], [0.5, 0.5, 1]) * size, start + 1e-3)
        joints.append(end)
        parts.append(tube([start, end], thick, pick(rng, 4, 8)))
        if rng.random() < 0.35:
            pad = block(
                rng.permuted(rng.uniform([0.03, 0.2, 0.2], [0.15, 0.6, 0.6])), rounding=pick(rng, 0, 0.4)
            )
            parts.append(turned(pad, "y", pick(rng, 0, rng.uniform(-1, 1))) + end * [1, pick(rng, 0, 1), 1])
    return mirrored(union(parts))


def lamp(rng: Rng) -> np.ndarray:
    height, shade = rng.uniform(0.3, 1.2), rng.uniform(0.1, 0.25)
    stem = lathe(
        np.abs(smooth([0.12, *rng.uniform(0.01, 0.06, 3), 0.01], 10)), np.linspace(0, height, 10), 12
    )
    return union([stem, lathe([shade, shade * rng.uniform(0.2, 1)], [height - 0.05, height + shade])])
