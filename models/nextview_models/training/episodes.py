"""Training states: a stored scene is scanned afresh, with a new sensor, box and order of views each time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nextview_models.mapping.features import Features, extract_features
from nextview_models.mapping.lattice import Lattice, place_lattice
from nextview_models.mapping.target_map import TargetMap
from nextview_models.simulation.oracle import true_rri
from nextview_models.simulation.scene import Scene
from nextview_models.simulation.sensor import Sensor, random_box, random_sensor, random_up

MAX_VIEWS = 20


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What the robot knows after some views, and, for labels only, what it has really seen."""

    scene: Scene
    lattice: Lattice
    features: Features[np.ndarray]
    current: int  # a row of scene.poses
    now: np.ndarray  # (S,) squared distance to the nearest seen point, in squared diagonals of the target


class Scan:
    def __init__(self, rng: np.random.Generator, scene: Scene, sensor: Sensor | None = None) -> None:
        self.rng, self.scene, self.sensor = rng, scene, sensor or random_sensor(rng)
        useful = np.flatnonzero((scene.squared < 0.02**2).mean(1) > 0.08)
        self.current = int(rng.choice(useful) if rng.random() < 0.93 else rng.integers(len(scene.poses)))
        self.map = TargetMap(place_lattice(random_box(rng, scene), random_up(rng), scene.poses[self.current]))
        self.now = np.ones(len(scene.samples), np.float32)

    def observe(self, row: int) -> None:
        self.map.add(self.sensor.record(self.rng, self.scene, self.scene.poses[row]))
        self.current, self.now = row, np.minimum(self.now, self.scene.squared[row])

    def snapshot(self) -> Snapshot:
        return Snapshot(self.scene, self.map.lattice, extract_features(self.map), self.current, self.now)

    def next_row(self, choices: int, local: bool) -> int:
        """The best of `choices` random poses; with `local`, of poses near the current one."""
        positions = self.scene.poses[:, :3, 3]
        rows = np.argsort(np.linalg.norm(positions - positions[self.current], axis=1))[
            1 : 12 if local else None
        ]
        return self.best_of(rows, choices)

    def best_of(self, rows: np.ndarray, choices: int) -> int:
        rows = self.rng.permutation(rows)[:choices]
        return int(rows[true_rri(self.now, self.scene.squared[rows]).argmax()])


def snapshots(rng: np.random.Generator, scene: Scene) -> Iterator[Snapshot]:
    """A few states of one scan. Most have one to four views, where the choice matters most."""
    scan = Scan(rng, scene.mirrored() if rng.random() < 0.5 else scene)
    stops = {1, 2, 3, 4} if rng.random() < 0.4 else {1, 2, 3}
    if rng.random() < 0.15:
        stops = set(np.exp(rng.uniform(np.log(3), np.log(MAX_VIEWS + 1), 4)).astype(int))
    if rng.random() < 0.03:
        yield scan.snapshot()
    choices, local = [(40, False), (40, False), (40, False), (8, False), (1, False), (3, True)][
        rng.integers(6)
    ]
    for count in range(1, max(stops) + 1):
        scan.observe(scan.current if count == 1 else scan.next_row(choices, local))
        # The state after one view is the easiest, so it is drawn less.
        if count in stops and (count > 1 or rng.random() < 0.7):
            yield scan.snapshot()
