"""`propose` against `propose_candidates`, with as many rows each, before a wrist camera.

    python -m benchmarks.scanning.proposals MESHES --count 12 --setup shelf

After one and after three views: the true gain in coverage of the row that the scores choose from each
table, and of the truly best row. Both tables keep the same height and clearance.
"""

import numpy as np
import typer
from benchmarks.culling.tables import print_table
from benchmarks.scanning import stages
from benchmarks.scanning.stages import Stage

from nextview_client import Client, propose_candidates
from nextview_models.simulation.setups import Setup

_ARM_POSES = 24
_AFTER_VIEWS = 1, 3
_CLEARANCE_M, _TOLERANCE = 0.05, 0.01
_COLUMNS = [
    f"{views} seen, {row}: {table}"
    for views in _AFTER_VIEWS
    for row in ("chosen", "best")
    for table in ("propose", "propose_candidates")
]


def compare(client: Client, stage: Stage, rows: int) -> list[float]:
    target, tolerance_m, figures = stage.target, _TOLERANCE * stage.world.size_m, []
    fixed = propose_candidates(target, rows, camera=stage.camera, floor_m=stages.LOWEST_CAMERA_M)
    fixed_covers, views = stage.covers(fixed, tolerance_m), stage.arm_poses(_ARM_POSES)
    # The first views show the object, as they would have to for it to be detected.
    shown = stage.covers(views, tolerance_m).mean(1)
    views = views[np.argsort(shown < shown.max() / 2, kind="stable")[: max(_AFTER_VIEWS)]]
    with client.open_scene() as scene:
        for seen, pose in enumerate(views, 1):
            stage.observe(scene, pose)
            if seen not in _AFTER_VIEWS:
                continue
            covered = stage.covers(views[:seen], tolerance_m).any(0)
            proposed = scene.propose(target, rows, clearance_m=_CLEARANCE_M, floor_m=stages.LOWEST_CAMERA_M)
            chosen, best = [], []
            for poses, covers in ((proposed, stage.covers(proposed, tolerance_m)), (fixed, fixed_covers)):
                scores = scene.score_candidates(target, poses, clearance_m=_CLEARANCE_M, rank_by="coverage")
                gain = (covers & ~covered).mean(1)
                chosen.append(gain[scores.best])
                best.append(gain[scores.valid].max())
            figures += chosen + best
    return figures


def main(
    meshes: stages.Meshes,
    count: stages.Count = 12,
    setup: Setup = Setup.TABLE,
    rows: int = 64,
    seed: int = 0,
    checkpoint: stages.Checkpoint = None,
) -> None:
    with stages.own_server(checkpoint) as client:
        figures = (
            (name, compare(client, stages.before_a_wrist(shape, rng, setup), rows))
            for name, shape, rng in stages.shapes(meshes, count, seed)
        )
        title = f"True gain, as a share of the outer surface, from tables of {rows} rows ({setup})"
        print_table(title, ["Mesh", *_COLUMNS], stages.with_means(figures, [".3f"] * len(_COLUMNS)))


if __name__ == "__main__":
    typer.run(main)
