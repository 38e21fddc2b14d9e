"""From one click to a mesh, before a wrist camera: no box is given, and the scan stops by itself.

    python -m benchmarks.scanning.click MESHES --count 12

Coverage is within 1% of the object's diagonal, of the surface that the scan or any of 96 arm poses sees.
Precision is the share of the mesh within 2.5% of the diagonal of the object, and recall that of the visible
surface within as much of the mesh.
"""

import numpy as np
import trimesh
import typer
from benchmarks.culling.tables import print_table
from benchmarks.scanning import stages
from benchmarks.scanning.stages import Stage
from scipy.spatial import cKDTree

from nextview_client import Client, InvalidRequest, Status, Surface

_MOST_VIEWS, _ARM_POSES = 20, 96
_CLEARANCE_M = 0.05
_TOLERANCE, _MESH_TOLERANCE = 0.01, 0.025  # of the true diagonal
_TRUE_SAMPLES = 60_000
_COLUMNS = {
    "Views": ".1f",
    "Stopped": ".2f",
    "Complete": ".2f",
    "True coverage": ".3f",
    "Reported": ".3f",
    "Precision": ".3f",
    "Recall": ".3f",
    "Boxes": ".1f",
    "Box / true diagonal": ".2f",
}


def scan(client: Client, stage: Stage) -> tuple[list[float], Surface]:
    size_m, arm_poses = stage.world.size_m, stage.arm_poses(_ARM_POSES)
    visible = stage.covers(arm_poses, _TOLERANCE * size_m)
    taken = [arm_poses[(visible.sum(1) >= np.median(visible.sum(1))).argmax()]]
    click, boxes = _click(stage, taken[0]), set()
    with client.open_scene() as scene:
        while True:
            stage.observe(scene, taken[-1])
            target = scene.find_target(near_m=click)
            boxes.add(np.asarray(target.extents).tobytes())
            poses = scene.propose(target, clearance_m=_CLEARANCE_M, floor_m=stages.LOWEST_CAMERA_M)
            scores = scene.score_candidates(target, poses, clearance_m=_CLEARANCE_M, rank_by="coverage")
            if scores.status is not Status.SCANNING or len(taken) == _MOST_VIEWS:
                break
            taken.append(poses[scores.best])
        surface = scene.surface(target)
    covered = stage.covers(np.array(taken), _TOLERANCE * size_m).any(0)
    counted = visible.any(0) | covered
    figures = [len(taken), scores.status is not Status.SCANNING, scores.status is Status.COMPLETE]
    figures += [covered[counted].mean(), scores.coverage, *_agreement(surface, stage, counted)]
    return [*map(float, figures), len(boxes), np.linalg.norm(target.extents) / size_m], surface


def _figures(client: Client, stage: Stage) -> list[float]:
    """A click that is refused counts as a scan that took every view, and gave nothing."""
    try:
        return scan(client, stage)[0]
    except InvalidRequest as error:
        typer.echo(error, err=True)
        return [_MOST_VIEWS, *[0.0] * (len(_COLUMNS) - 1)]


def _click(stage: Stage, pose: np.ndarray) -> np.ndarray:
    """The visible point of the object that is nearest to the middle of what shows."""
    eye = pose[:3, 3]
    rays = stage.world.samples - eye
    reach, on_target = stage.world.tracer.cast(eye, rays)
    points = eye + rays[on_target] * reach[on_target, None]
    return points[np.linalg.norm(points - np.median(points, axis=0), axis=1).argmin()]


def _agreement(surface: Surface, stage: Stage, visible: np.ndarray) -> tuple[float, float]:
    if not len(surface.faces):
        return 0.0, 0.0
    near_m = _MESH_TOLERANCE * stage.world.size_m
    truth, mesh = _samples(stage.world.target), _samples(surface.vertices[surface.faces])
    precision = (cKDTree(truth).query(mesh[::20])[0] < near_m).mean()
    return precision, (cKDTree(mesh).query(stage.world.samples[visible])[0] < near_m).mean()


def _samples(triangles: np.ndarray) -> np.ndarray:
    soup = trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles), process=False)
    return trimesh.sample.sample_surface(soup, _TRUE_SAMPLES, seed=0)[0]


def main(
    meshes: stages.Meshes, count: stages.Count = 12, seed: int = 0, checkpoint: stages.Checkpoint = None
) -> None:
    with stages.own_server(checkpoint) as client:
        rows = (
            (name, _figures(client, stages.before_a_wrist(shape, rng)))
            for name, shape, rng in stages.shapes(meshes, count, seed)
        )
        print_table(
            "From one click to a mesh", ["Mesh", *_COLUMNS], stages.with_means(rows, [*_COLUMNS.values()])
        )


if __name__ == "__main__":
    typer.run(main)
