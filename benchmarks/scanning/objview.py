"""Six views of a free object, in the protocol of ObjView-Bench (arXiv 2605.10707), on your own meshes.

    python -m benchmarks.scanning.objview MESHES --count 12

The object fills the unit sphere. A 512x512 camera of 45 degrees takes 6 of 128 views at radius 3, the first
at random. Coverage is within 0.02, of the surface that any of the 128 sees. A move is the shortest way that
keeps out of the unit sphere. Random views are taken on their shortest tour, and averaged over 100 draws.
nextview plans again after every view, within the mean length of those tours.
"""

import itertools

import numpy as np
import typer
from benchmarks.culling.tables import print_table
from benchmarks.scanning import stages
from benchmarks.scanning.stages import Stage

from nextview_client import Client
from nextview_models.evaluation.voxel_map import VoxelMap
from nextview_models.mapping.box import Box
from nextview_models.mapping.camera import Camera, facing
from nextview_models.mapping.records import depth_record
from nextview_models.simulation.blindness import SEES_ALL
from nextview_models.simulation.oracle import outer_samples
from nextview_models.simulation.sensor import Sensor
from nextview_models.simulation.shapes.solids import block, bounds, grounded

_POSES, _VIEWS, _RADIUS, _TOLERANCE = 128, 6, 3.0, 0.02
_FOCAL = 256 / np.tan(np.radians(45 / 2))
_CAMERA = Camera(512, 512, _FOCAL, _FOCAL, 255.5, 255.5)
_CASTING_CAMERA = _CAMERA.resampled(3)  # a ray for each voxel of the rival's grid, and more
_SENSOR = Sensor(noise=0, dropout=0, sky=np.inf)
_RANDOM_TOURS = 100
_OUT_OF_SIGHT = block([1e-3] * 3, [0, 0, -1e3])  # the simulator wants some surroundings
_COLUMNS = [
    f"{planner}: {figure}"
    for planner in ("nextview", "Rear side", "Random")
    for figure in ("coverage", "path")
]


def sphere_poses() -> np.ndarray:
    """On a golden-angle spiral."""
    rise, azimuth = np.linspace(-1, 1, 2 * _POSES + 1)[1::2], np.arange(_POSES) * np.pi * (3 - np.sqrt(5))
    level = np.sqrt(1 - rise**2)
    return facing(
        _RADIUS * np.stack([level * np.cos(azimuth), level * np.sin(azimuth), rise], -1), np.zeros(3)
    )


def travel(poses: np.ndarray) -> np.ndarray:
    """(P, P): a chord, or else two tangents to the unit sphere and the arc between them."""
    directions = poses[:, :3, 3] / _RADIUS
    angles = np.arccos((directions @ directions.T).clip(-1, 1))
    arcs = angles - 2 * np.arccos(1 / _RADIUS)
    return np.where(arcs > 0, 2 * np.sqrt(_RADIUS**2 - 1) + arcs, 2 * _RADIUS * np.sin(angles / 2))


def in_unit_sphere(shape: np.ndarray, rng: np.random.Generator) -> Stage:
    target = grounded(shape)
    samples, center = outer_samples(rng, target, _OUT_OF_SIGHT, -np.inf), np.mean(bounds(target), 0)
    radius = np.linalg.norm(target - center, axis=-1).max()
    parts = (target - center) / radius, _OUT_OF_SIGHT, (samples - center) / radius
    return stages.stage_of(*parts, _CAMERA, _SENSOR, SEES_ALL, rng)


def routed(
    client: Client, stage: Stage, poses: np.ndarray, moves: np.ndarray, first: int, budget: float
) -> list[int]:
    taken = [first]
    with client.open_scene() as scene:
        while len(taken) < _VIEWS:
            stage.observe(scene, poses[taken[-1]])
            stops = [taken[-1], *range(_POSES)]
            route = scene.plan_route(
                stage.target,
                poses,
                budget_m=max(budget - _length(moves, taken), 0),
                max_views=_VIEWS - len(taken),
                travel_m=moves[np.ix_(stops, stops)],
                tolerance_m=_TOLERANCE,
            )
            if not len(route.rows):
                break
            taken.append(int(route.rows[0]))
    return taken


def by_rear_side(stage: Stage, poses: np.ndarray, first: int) -> list[int]:
    taken, target = [first], stage.target
    grid = VoxelMap(Box(np.asarray(target.center), np.asarray(target.extents), np.eye(3)))
    while len(taken) < _VIEWS:
        pose = poses[taken[-1]]
        grid = grid.with_record(
            depth_record(stage.world.tracer.depth(_CASTING_CAMERA, pose), pose, _CASTING_CAMERA)
        )
        gains = grid.gains(_CASTING_CAMERA, poses).rear_side
        gains[taken] = -1
        taken.append(int(gains.argmax()))
    return taken


def random_tour(rng: np.random.Generator, moves: np.ndarray, first: int) -> np.ndarray:
    others = rng.choice(np.delete(np.arange(_POSES), first), _VIEWS - 1, replace=False)
    tours = np.array([(first, *order) for order in itertools.permutations(others)])
    return tours[moves[tours[:, :-1], tours[:, 1:]].sum(1).argmin()]


def compare(client: Client, stage: Stage) -> list[float]:
    poses, first = sphere_poses(), int(stage.rng.integers(_POSES))
    moves, covers = travel(poses), stage.covers(poses, _TOLERANCE)
    covers = covers[:, covers.any(0)]

    def figures(taken: list[int] | np.ndarray) -> list[float]:
        return [covers[taken].any(0).mean(), _length(moves, taken)]

    random = np.mean([figures(random_tour(stage.rng, moves, first)) for _ in range(_RANDOM_TOURS)], 0)
    ours = routed(client, stage, poses, moves, first, budget=random[1])
    return [*figures(ours), *figures(by_rear_side(stage, poses, first)), *random]


def _length(moves: np.ndarray, taken: list[int] | np.ndarray) -> float:
    return float(moves[taken[:-1], taken[1:]].sum())


def main(
    meshes: stages.Meshes, count: stages.Count = 12, seed: int = 0, checkpoint: stages.Checkpoint = None
) -> None:
    with stages.own_server(checkpoint) as client:
        rows = (
            (name, compare(client, in_unit_sphere(shape, rng)))
            for name, shape, rng in stages.shapes(meshes, count, seed)
        )
        print_table("Six views of 128", ["Mesh", *_COLUMNS], stages.with_means(rows, [".3f", ".1f"] * 3))


if __name__ == "__main__":
    typer.run(main)
