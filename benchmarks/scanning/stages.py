"""Simulated objects before a camera, with the truth about what each view covers."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from nextview_client import Client, Intrinsics, Scene, Target
from nextview_models.errors import InvalidInput
from nextview_models.mapping.camera import Camera, facing
from nextview_models.simulation import scene as simulated
from nextview_models.simulation.blindness import Blindness
from nextview_models.simulation.meshes import SUFFIXES, load_shape
from nextview_models.simulation.oracle import outer_samples, view_distances
from nextview_models.simulation.sensor import Sensor
from nextview_models.simulation.setups import Setup, place
from nextview_models.simulation.shapes.solids import bounds, grounded
from nextview_server.embedded import local_server

Meshes = Annotated[Path, typer.Argument(help="A folder of meshes with +Z up.")]
Count = Annotated[int, typer.Option(help="How many of them to take, at even steps.", min=1)]
Checkpoint = Annotated[Path | None, typer.Option(help="By default the packaged one.")]

WRIST_CAMERA = Camera(848, 480, 425.0, 425.0, 423.5, 239.5, 0.2, 3.0)
LOWEST_CAMERA_M = 0.05  # over the table
_WRIST_SENSOR, _WRIST_BLINDNESS = Sensor(noise=0.003), Blindness(float(np.cos(np.radians(78))))
_DIAGONALS_M = 0.08, 0.25
_ARM_DISTANCES_M, _ARM_RISES = (0.3, 0.55), (0.15, 0.99)


@dataclass(frozen=True, eq=False)
class Stage:
    world: simulated.Scene  # its own poses and distances are not used
    sensor: Sensor
    rng: np.random.Generator

    @property
    def box(self) -> np.ndarray:
        """(2, 3): the object's true bounds."""
        return np.array(bounds(self.world.target))

    @property
    def target(self) -> Target:
        """As a detector would give it: a little loose."""
        low, high = self.box
        return Target((low + high) / 2, 1.1 * np.maximum(high - low, 0.08 * (high - low).max()))

    @property
    def camera(self) -> Intrinsics:
        return Intrinsics(**vars(self.world.camera))

    def observe(self, scene: Scene, pose: np.ndarray) -> np.ndarray:
        depth, believed = self.sensor.read(self.rng, self.world, pose)
        scene.observe(depth, believed, self.camera)
        return depth

    def covers(self, poses: np.ndarray, tolerance_m: float) -> np.ndarray:
        """(P, S) bool: the view reads surface within the tolerance of the sample."""
        world = self.world
        distances_m = view_distances(
            world.tracer,
            world.camera,
            poses,
            world.samples,
            self.box,
            world.blindness,
            simulated.QUICK_RAY_SPACING,
        )
        return distances_m < tolerance_m

    def arm_poses(self, count: int) -> np.ndarray:
        """All over the half shell that an arm scans from."""
        rise, azimuth = self.rng.uniform(*_ARM_RISES, count), self.rng.uniform(0, 2 * np.pi, count)
        level, center = np.sqrt(1 - rise**2), self.box.mean(0)
        directions = np.stack([level * np.cos(azimuth), level * np.sin(azimuth), rise], -1)
        eyes = center + directions * self.rng.uniform(*_ARM_DISTANCES_M, (count, 1))
        return facing(eyes, center + self.rng.normal(0, 0.02, (count, 3)))


def stage_of(
    target: np.ndarray,
    surroundings: np.ndarray,
    samples: np.ndarray,
    camera: Camera,
    sensor: Sensor,
    blindness: Blindness,
    rng: np.random.Generator,
) -> Stage:
    triangles, unused = (part.astype(np.float32) for part in (target, surroundings, samples)), np.zeros(0)
    return Stage(
        simulated.Scene(*triangles, camera, unused, unused, unused, blindness=blindness), sensor, rng
    )


def before_a_wrist(shape: np.ndarray, rng: np.random.Generator, setup: Setup = Setup.TABLE) -> Stage:
    """An object of 8 to 25 cm, sometimes among clutter, before a stereo camera on a wrist."""
    target, around = place(rng, setup, grounded(shape))
    samples, size_m = outer_samples(rng, target, around.support, 0.1), rng.uniform(*_DIAGONALS_M)
    parts = (size_m * part for part in (target, around.triangles, samples))
    return stage_of(*parts, WRIST_CAMERA, _WRIST_SENSOR, _WRIST_BLINDNESS, rng)


def shapes(folder: Path, count: int, seed: int) -> Iterator[tuple[str, np.ndarray, np.random.Generator]]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
    if not paths:
        raise InvalidInput(f"{folder} holds no mesh ({', '.join(SUFFIXES)})")
    for row in np.linspace(0, len(paths), min(count, len(paths)), endpoint=False).astype(int).tolist():
        yield paths[row].stem, load_shape(paths[row]), np.random.default_rng([seed, row])


@contextmanager
def own_server(checkpoint: Path | None) -> Iterator[Client]:
    with local_server(checkpoint=checkpoint) as address, Client(address, timeout_s=600) as client:
        yield client


def with_means(rows: Iterator[tuple[str, list[float]]], formats: list[str]) -> Iterator[list[str]]:
    """The rows of a table as they come, then their means and the standard errors of those."""
    figures = []
    for name, values in rows:
        figures.append(values)
        yield [name, *map(format, values, formats)]
    yield ["mean", *map(format, np.mean(figures, 0), formats)]
    if len(figures) > 1:
        yield ["standard error", *map(format, np.std(figures, 0, ddof=1) / len(figures) ** 0.5, formats)]
