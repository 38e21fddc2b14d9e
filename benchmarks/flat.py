"""Scans the objects of a furnished room in closed loop: nextview through gRPC, ray casting and the oracle.

    python -m benchmarks.flat ROOM.ply OBJECTS.csv

The mesh is in metres with +Z up. The CSV has a row an object, with its `name`, `first_face` and `faces`.
"""

import csv
from pathlib import Path
from typing import Annotated

import numpy as np
import trimesh
import typer
from benchmarks.culling.tables import print_table
from scipy.spatial import cKDTree

from nextview_client import Client
from nextview_models.evaluation.measures import win
from nextview_models.evaluation.tally import Figure, Tally, Topic, summarise
from nextview_models.evaluation.trial import Trial
from nextview_models.mapping.camera import Camera
from nextview_models.simulation.boxes import loose_box
from nextview_models.simulation.meshes import load_shape
from nextview_models.simulation.oracle import outer_samples, view_distances
from nextview_models.simulation.scene import Scene
from nextview_models.simulation.shapes.solids import block, bounds
from nextview_models.simulation.tracing import Tracer
from nextview_models.simulation.viewpoints import Family, draw_poses
from nextview_server.demonstration.race import race
from nextview_server.embedded import local_server

_CAMERA = Camera(160, 120, 131.25, 131.25, 79.5, 59.5)
_DIAGONALS_M = (0.2, 3.0)
_THINNEST = 0.15  # of the diagonal: carpets, doors and pictures are no targets
_CLEARANCE_M, _HIGHEST_M = 0.12, 2.3
_POSES = 96
_ERRORS = Topic("flat", "RMS error left, in % of the target's diagonal, with 95% intervals by target", "")


class Room:
    def __init__(self, path: Path) -> None:
        self.triangles = load_shape(path).astype(np.float32)
        self._low, self._high = bounds(self.triangles)
        self._high[2] = self._low[2] + _HIGHEST_M
        mesh = trimesh.Trimesh(**trimesh.triangles.to_kwargs(self.triangles), process=False)
        self._surface = cKDTree(trimesh.sample.sample_surface(mesh, int(300 * mesh.area), seed=0)[0])

    def is_target(self, faces: slice) -> bool:
        extents = np.ptp(self.triangles[faces], axis=(0, 1))
        size = np.linalg.norm(extents)
        return bool(_DIAGONALS_M[0] <= size <= _DIAGONALS_M[1] and extents.min() >= _THINNEST * size)

    def trial(self, faces: slice, seed: int) -> Trial:
        """Candidates are clear of the furniture and indoors, though some are behind a wall."""
        rng = np.random.default_rng([seed, faces.start])
        target, others = self.triangles[faces], np.delete(self.triangles, faces, axis=0)
        box = np.array(bounds(target))
        size = float(np.linalg.norm(box[1] - box[0]))
        origin = np.array([*box.mean(0)[:2], self._low[2]], np.float32)
        floor, lowest = block([40, 40, 0.2], [0, 0, -0.1]), 1.2 * _CLEARANCE_M / size
        samples = outer_samples(rng, (target - origin) / size, floor, lowest) * size + origin
        family = rng.choice([Family.SHELL, Family.ASKEW], 10 * _POSES, p=[0.75, 0.25])
        poses = draw_poses(rng, family, (box.mean(0) - origin) / size, lowest)
        eyes = poses[:, :3, 3] = poses[:, :3, 3] * size + origin
        clear = np.isinf(self._surface.query(eyes, distance_upper_bound=_CLEARANCE_M)[0])
        kept = np.flatnonzero(clear & ((self._low < eyes) & (eyes < self._high)).all(1))[:_POSES]
        distances = view_distances(Tracer(target, others), _CAMERA, poses[kept], samples, box) / size
        scene = Scene(target, others, samples, _CAMERA, poses[kept], family[kept], distances)
        return Trial(scene, loose_box(rng, scene), int(rng.integers(2**32)))


def _scan(client: Client, trial: Trial, moves: int) -> Tally:
    tally, left = Tally(), {}
    for name, views in race(client, trial, moves).items():
        for count in range(1, moves + 2):
            left[name] = 100 * trial.error(views[:count])
            tally.add(_ERRORS, name, {f"View {count}": left[name]})
    for name, error in left.items():
        excess = (error - left["oracle"], left["ray casting"] - left["oracle"])
        tally.add(
            _ERRORS,
            name,
            {"Excess over ray casting's": excess, "Wins over it": win(left["ray casting"], error)},
        )
    return tally


def _shown(figure: Figure) -> str:
    return f"{figure.value:.2f}" + ("" if figure.low is None else f" ({figure.low:.2f} to {figure.high:.2f})")


def main(
    mesh: Path,
    objects: Path,
    targets: Annotated[int | None, typer.Option(min=1, show_default="all")] = None,
    moves: int = 3,
    seed: int = 0,
    checkpoint: Path | None = None,
) -> None:
    room, tallies = Room(mesh), []
    with objects.open(encoding="utf-8-sig") as file:
        rows = [(r["name"], int(r["first_face"]), int(r["faces"])) for r in csv.DictReader(file)]
    named = [
        (name, faces) for name, first, count in rows if room.is_target(faces := slice(first, first + count))
    ]
    with local_server(checkpoint=checkpoint) as address, Client(address) as client:
        for index in np.random.default_rng(seed).permutation(len(named))[:targets]:
            name, faces = named[index]
            trial = room.trial(faces, seed)
            if len(trial.scene.poses) > moves and trial.first_view(np.arange(len(trial.scene.poses))):
                tallies.append(_scan(client, trial, moves))
            else:
                print(f"skipped {name}: too few free poses show it")
    table = summarise(tallies)[_ERRORS]
    print_table(
        f"{len(tallies)} targets. {_ERRORS.title}.",
        ["Planner", *table["nextview"]],
        ([name, *map(_shown, cells.values())] for name, cells in table.items()),
    )


if __name__ == "__main__":
    typer.run(main)
