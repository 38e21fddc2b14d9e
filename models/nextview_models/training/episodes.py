"""Training states: a stored scene is scanned afresh, with a new sensor, box and order of views each time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from nextview_models.mapping.features import Features, extract_features
from nextview_models.mapping.lattice import Lattice, place_lattice
from nextview_models.mapping.target_map import TargetMap
from nextview_models.network.table import pack_rows
from nextview_models.simulation.boxes import random_box, random_up
from nextview_models.simulation.oracle import add_readings, true_rri
from nextview_models.simulation.scene import Scene, shows_target
from nextview_models.simulation.sensor import TARGET_LABEL, random_sensor
from nextview_models.simulation.setups import Setup
from nextview_models.simulation.shapes.solids import pick

MAX_VIEWS = 30
_EMPTY_SHARE = 0.02  # of scans: their box holds nothing
_NEIGHBOURING_POSES = 11
_USUAL_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Snapshot:
    """What the robot knows after some views, and, for labels only, what it has really seen."""

    scene: Scene
    lattice: Lattice
    features: Features[np.ndarray]
    rows: np.ndarray  # the scene's poses, as a table's packed rows
    current: int  # a row of scene.poses
    now: np.ndarray  # (S,) squared distance to the nearest seen point, in squared diagonals of the target
    looked: np.ndarray  # (S,) the distance to the nearest point that was looked at, read or not
    empty: bool  # the target was taken away, so `now` and `looked` mean nothing


class Scan:
    def __init__(self, rng: np.random.Generator, scene: Scene, empty: bool = False) -> None:
        self.rng, self.scene, self.sensor, self.empty = rng, scene, random_sensor(rng, scene), empty
        useful = np.flatnonzero(shows_target(scene.in_sight, scene.setup))
        self.current = int(rng.choice(useful) if rng.random() < 0.95 else rng.integers(len(scene.poses)))
        lattice = place_lattice(random_box(rng, scene), random_up(rng), scene.poses[self.current])
        self.map = TargetMap(lattice, TARGET_LABEL if self.sensor.labelled else 0)
        self.now, self.looked = np.ones((2, len(scene.samples)), np.float32)
        self._shown, self._views = scene.emptied() if empty else scene, 0
        self._by_coverage = rng.random() < 0.55

    def observe(self, row: int) -> None:
        scene, sensor = self.scene, self.sensor
        # A label names nothing until a frame has it, so the first frame always does.
        first = replace(sensor, labelled=np.ceil(sensor.labelled))
        self.map.add((sensor if self._views else first).record(self.rng, self._shown, scene.poses[row]))
        self.current, self._views = row, self._views + 1
        squared, in_sight = scene.squared[row], scene.in_sight[row]
        if sensor.beams:
            in_sight = self._lidar_distances(scene.poses[row, :3, 3])
            squared = in_sight**2
        self.now, self.looked = np.minimum(self.now, squared), np.minimum(self.looked, in_sight)

    def snapshot(self) -> Snapshot:
        scene, lattice = self.scene, self.map.lattice
        rows = pack_rows(self.map, scene.camera, lattice.poses(scene.poses))
        features = extract_features(self.map)
        return Snapshot(scene, lattice, features, rows, self.current, self.now, self.looked, self.empty)

    def next_row(self, choices: int, local: bool) -> int:
        """The best of `choices` random poses; with `local`, of poses near the current one."""
        positions = self.scene.poses[:, :3, 3]
        rows = np.argsort(np.linalg.norm(positions - positions[self.current], axis=1))[1:]
        return self.best_of(rows[:_NEIGHBOURING_POSES] if local else rows, choices)

    def best_of(self, rows: np.ndarray, choices: int) -> int:
        """By RRI or by coverage. Dark surface counts as readable, since a robot cannot know better."""
        rows = self.rng.permutation(rows)[:choices]
        distances = self.scene.in_sight[rows].astype(np.float32)
        if self._by_coverage:
            gain = ((distances < _USUAL_TOLERANCE) & (self.looked >= _USUAL_TOLERANCE)).sum(1)
        else:
            gain = true_rri(self.looked**2 + 1e-8, distances**2)
        return int(rows[gain.argmax()])

    def _lidar_distances(self, eye: np.ndarray) -> np.ndarray:
        scene, (points, on_target) = self.scene, self.sensor.sweep(self.scene, eye)
        distances = np.full(len(scene.samples), scene.size_m, np.float32)
        add_readings(distances, scene.samples.T.copy(), (points[on_target] + eye).astype(np.float32))
        return np.maximum(distances / scene.size_m, 1e-4)


def snapshots(rng: np.random.Generator, scene: Scene) -> Iterator[Snapshot]:
    """A few states of one scan. Most have under eight views, where the choice matters most."""
    scan = Scan(rng, scene.mirrored() if rng.random() < 0.5 else scene, empty=rng.random() < _EMPTY_SHARE)
    stops = set(range(1, pick(rng, 3, 3, 4, 4, 5, 6, 8) + 1))
    if rng.random() < (0.7 if scene.setup is Setup.STRUCTURE else 0.12):
        stops = set(np.exp(rng.uniform(np.log(2), np.log(pick(rng, 16, MAX_VIEWS + 1)), 8)).astype(int))
    if rng.random() < 0.03:
        yield scan.snapshot()
    choices, local = pick(rng, *[(40, False)] * 3, *[(8, False)] * 2, (2, False), (1, False), (3, True))
    for count in range(1, max(stops) + 1):
        scan.observe(scan.current if count == 1 else scan.next_row(choices, local))
        # The state after one view is the easiest, so it is drawn less.
        if count in stops and (count > 1 or rng.random() < 0.7):
            yield scan.snapshot()
