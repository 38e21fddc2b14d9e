"""Procedural target shapes."""

import numpy as np

from nextview_models.simulation.shapes import devices, furniture, organic, vessels
from nextview_models.simulation.shapes.solids import Rng, bounds, grounded, pick, turned, union

_WEIGHTS = {
    furniture.table: 10,
    furniture.chair: 9,
    furniture.sofa: 6,
    furniture.bed: 2,
    furniture.cabinet: 9,
    furniture.frame: 3,
    furniture.lamp: 1,
    vessels.cup: 6,
    vessels.bowl: 4,
    vessels.vase: 3,
    vessels.bottle: 3,
    devices.carton: 5,
    devices.tool: 6,
    devices.appliance: 5,
    devices.vehicle: 4,
    devices.fitting: 3,
    organic.fruit: 5,
    organic.animal: 6,
    organic.figure: 3,
    organic.bust: 3,
    organic.growth: 4,
}
_SHARES = np.array(list(_WEIGHTS.values())) / sum(_WEIGHTS.values())


def _single(rng: Rng) -> np.ndarray:
    shape = list(_WEIGHTS)[rng.choice(len(_SHARES), p=_SHARES)](rng)
    if rng.random() < 0.3:
        shape = shape * np.exp(rng.normal(0, 0.2, 3))
    if rng.random() < 0.08:
        shape = turned(
            shape, pick(rng, "x", "y"), pick(rng, np.pi / 2, -np.pi / 2, np.pi, rng.uniform(-1, 1))
        )
    return grounded(shape)


def random_shape(rng: Rng) -> np.ndarray:
    """(T, 3, 3) triangles standing on z = 0 with a diagonal of 1: one object, or a union of two."""
    shape = _single(rng)
    if rng.random() < 0.1:
        high = bounds(shape)[1]
        offset = high * pick(rng, [0, 0, rng.uniform(0.5, 1)], [*rng.uniform(-1.3, 1.3, 2), 0])
        shape = union([shape, _single(rng) * rng.uniform(0.3, 0.9) + offset])
    if rng.random() < 0.12:
        shape = turned(shape, "z", rng.uniform(0, np.pi))
    return grounded(shape)
