"""One scene as every planner meets it: the same box, the same first view and the same noise."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_models.mapping.box import Box
from nextview_models.mapping.records import Record
from nextview_models.simulation.boxes import loose_box
from nextview_models.simulation.meshes import load_shape
from nextview_models.simulation.oracle import true_rri
from nextview_models.simulation.scene import QUICK_RAY_SPACING, Scene, random_scene, shows_target
from nextview_models.simulation.sensor import TARGET_LABEL, Sensor
from nextview_models.simulation.setups import Setup
from nextview_models.simulation.viewpoints import Family

Views = tuple[int, ...]  # the rows of scene.poses that have been observed, oldest first
Policy = Callable[[Views, np.ndarray], np.ndarray]  # scores some rows after some views; higher is better

# An empty sky is reported as free space, which is ray casting's best case.
GOOD_SENSOR = Sensor(sky=np.inf)
_SEEN_WITHIN = 0.02
_SCAN_POSES = 128


@dataclass(frozen=True, eq=False)
class Trial:
    scene: Scene
    box: Box
    seed: int
    sensor: Sensor = GOOD_SENSOR
    emptied: bool = False  # the target is gone from the images, but not from the truth
    _records: dict[int, Record] = field(default_factory=dict, init=False)

    def rng(self, purpose: str, *key: int) -> np.random.Generator:
        """A stream of its own for each use, so that no result depends on what else is measured."""
        return np.random.default_rng([self.seed, *purpose.encode(), *key])

    def read(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The depth image from a pose, and the pose that the robot believes."""
        return self.sensor.read(self.rng("sensor", row), self.scene, self.scene.poses[row])

    def record(self, row: int) -> Record:
        if row not in self._records:
            shown = self.scene.emptied() if self.emptied else self.scene
            self._records[row] = self.sensor.record(self.rng("sensor", row), shown, shown.poses[row])
        return self._records[row]

    def rows_of(self, *families: Family) -> np.ndarray:
        return np.flatnonzero(np.isin(self.scene.family, families))

    def support(self, rows: np.ndarray) -> np.ndarray:
        """The share of the target's surface that each row sees."""
        return (self.scene.squared[rows] < _SEEN_WITHIN**2).mean(-1)

    def first_view(self, rows: np.ndarray) -> Views:
        """One of `rows` that shows the target, as the view that detected it would; or none."""
        useful = rows[shows_target(self.scene.distances[rows], self.scene.setup)]
        return tuple(self.rng("first").permutation(useful)[:1].tolist())

    def squared(self, views: Views) -> np.ndarray:
        return self.scene.squared[list(views)].min(0)

    def error(self, views: Views) -> float:
        """The true RMS distance from the surface to what was seen, in diagonals of the target."""
        return float(np.sqrt(self.squared(views).mean()))

    def gain(self, before: Views, after: Views) -> float:
        """The share of the squared error that was removed."""
        return 1 - (self.error(after) / self.error(before)) ** 2

    def rri(self, views: Views, rows: np.ndarray) -> np.ndarray:
        """The oracle's policy."""
        return true_rri(self.squared(views), self.scene.squared[rows])


def scan(policy: Policy, views: Views, moves: int, offered: Callable[[Views], np.ndarray]) -> Views:
    """The closed loop: `views`, and after them the policy's choice among the rows offered at each move."""
    for _ in range(moves):
        rows = offered(views)
        views = (*views, int(rows[policy(views, rows).argmax()]))
    return views


@dataclass(frozen=True)
class Case:
    """The recipe of a scene, which any process can follow."""

    seed: int
    number: int = 0
    mesh: Path | None = None
    y_up: bool = False

    @property
    def name(self) -> str:
        return f"scene {self.number}" + (f" ({self.mesh.name})" if self.mesh else "")

    def trial(self, counts: Mapping[Family, int]) -> Trial:
        """With about `counts` poses of each family."""
        return self._trial(poses=sum(counts.values()), mix=counts)

    def scan_trial(self, setup: Setup, dark: bool = False) -> Trial:
        """For a whole scan. In a crowd, the frames come with masks."""
        trial = self._trial(poses=_SCAN_POSES, setup=setup, dark=dark, ray_spacing=QUICK_RAY_SPACING)
        if setup is not Setup.CROWD:
            return trial
        return replace(
            trial, box=replace(trial.box, label=TARGET_LABEL), sensor=replace(GOOD_SENSOR, labelled=1)
        )

    def _trial(self, **settings: Any) -> Trial:
        # Training scenes are seeded without a spawn key, so no seed brings one of them here.
        rng = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(1, self.number)))
        shape = load_shape(self.mesh, self.y_up) if self.mesh else None
        try:
            scene = random_scene(rng, shape, **settings)
        except InvalidInput as error:
            raise InvalidInput(f"{self.mesh or self.name}: {error}") from None
        return Trial(scene, loose_box(rng, scene), int(rng.integers(2**32)))
