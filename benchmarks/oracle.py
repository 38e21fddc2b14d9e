"""What a true RRI label costs, beside the same label from PyTorch3D. Both use one core.

    python -m benchmarks.oracle PYTHON_WITH_PYTORCH3D

tests/golden/make_pytorch3d.py says how to make that environment.
"""

import json
import subprocess
import tempfile
import time
from dataclasses import astuple
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from benchmarks.culling.tables import print_table
from threadpoolctl import threadpool_limits

from nextview_models.evaluation.trial import Case
from nextview_models.simulation.oracle import true_rri, view_distances
from nextview_models.simulation.shapes.solids import bounds
from nextview_models.simulation.tracing import Tracer
from nextview_models.simulation.viewpoints import Family


def main(
    python: Path,
    mesh: Annotated[Path | None, typer.Option(help="In place of a procedural shape.")] = None,
    labels: Annotated[int, typer.Option(min=1, help="How many PyTorch3D makes.")] = 2,
    seed: int = 0,
) -> None:
    threadpool_limits(1)
    trial = Case(seed, mesh=mesh).trial({Family.SHELL: 96})
    scene, rows = trial.scene, np.arange(len(trial.scene.poses))
    now = trial.squared(trial.first_view(rows)) * scene.size_m**2

    start = time.process_time()
    tracer, box = Tracer(scene.target, scene.surroundings), np.array(bounds(scene.target))
    squared = view_distances(tracer, scene.camera, scene.poses, scene.samples, box) ** 2
    ours = true_rri(now, squared)
    first_s = (time.process_time() - start) / len(rows)
    start = time.process_time()
    for row in rows:
        true_rri(np.minimum(now, squared[row]), squared)
    later_s = (time.process_time() - start) / len(rows) ** 2

    # Views that see much, so that agreement means something.
    shared = np.argsort(-ours)[:labels]
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, "job.npz")
        np.savez(
            job,
            target=scene.target,
            surroundings=scene.surroundings,
            samples=scene.samples,
            now=now,
            camera=astuple(scene.camera),
            poses=scene.poses[shared],
        )
        theirs = json.loads(
            subprocess.check_output([python, Path(__file__).with_name("oracle_peer.py"), job])
        )
    costs = {
        "PyTorch3D": theirs["seconds"],
        "oracle, a scene's first state": first_s,
        "oracle, each later state": later_s,
    }
    print_table(
        f"{len(scene.target):,} faces and {len(scene.surroundings):,} around them, {scene.camera.width}x"
        f"{scene.camera.height} pixels.",
        ["Label by", "CPU ms a label", "Speed-up"],
        ([name, f"{1000 * s:.4g}", f"{theirs['seconds'] / s:,.0f}"] for name, s in costs.items()),
    )
    print_table("The same labels.", ["Oracle", "PyTorch3D"], np.c_[ours[shared], theirs["rri"]].round(7))


if __name__ == "__main__":
    typer.run(main)
