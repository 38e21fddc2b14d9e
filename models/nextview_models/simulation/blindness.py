"""What a depth sensor looks at and cannot read: surface at a grazing angle, and dark parts of the target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nextview_models.simulation.shapes.solids import pick
from nextview_models.simulation.tracing import Hits

_FLAT_RADIUS = 20.0  # a sphere this large cuts a target of diagonal 1 as a plane would


@dataclass(frozen=True)
class Blindness:
    grazing_cosine: float = 0.0  # no reading where the ray and the normal have a smaller one
    dark_spots: Sequence[Sequence[float]] = ()  # spheres (x, y, z, radius), inside which the target is dark

    def loses(self, eye: np.ndarray, directions: np.ndarray, hits: Hits) -> np.ndarray:
        """(n,) bool, for the rays from `eye` that gave `hits`."""
        lost = np.zeros(len(directions), bool)
        if self.grazing_cosine:
            normal = np.where(np.isfinite(hits.reach)[:, None], hits.normal, directions).astype(np.float64)
            lengths = np.einsum("na,na->n", normal, normal) * np.einsum("na,na->n", directions, directions)
            lost = np.einsum("na,na->n", normal, directions) ** 2 < self.grazing_cosine**2 * lengths
        rows = np.flatnonzero(hits.on_target)
        for *center, radius in self.dark_spots:
            offsets = directions[rows] * hits.reach[rows, None] + (eye - center)
            lost[rows] |= np.einsum("na,na->n", offsets, offsets) < radius**2
        return lost

    def scaled(self, factors: tuple[float, float, float]) -> "Blindness":
        """In a world that is scaled or mirrored. The factors differ at most in sign."""
        spots = np.reshape(self.dark_spots, (-1, 4)) * [*factors, abs(factors[0])]
        return replace(self, dark_spots=spots.tolist())


SEES_ALL = Blindness()


def random_dark_spots(rng: np.random.Generator, surface: np.ndarray) -> list[list[float]]:
    """A dark top, a dark end or a few patches, on the (S, 3) surface of a target of diagonal 1."""
    if rng.random() < 0.3:
        patches = rng.choice(surface, rng.integers(1, 4)).tolist()
        return [[*center, rng.uniform(0.08, 0.25)] for center in patches]
    side = pick(rng, *[np.array([0.0, 0, 1])] * 2, np.eye(3)[rng.integers(2)] * pick(rng, -1, 1))
    along = surface @ side
    edge = along.max() - rng.uniform(0.08, 0.5) * np.ptp(along)
    middle = surface.mean(0)
    return [[*(middle + side * (edge - middle @ side + _FLAT_RADIUS)).tolist(), _FLAT_RADIUS]]
