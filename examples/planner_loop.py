"""Observe, choose a view, move, and stop when the status says so: `python planner_loop.py [HOST:PORT]`.

It needs only the client. Replace `capture` with your robot.
"""

import os
import sys

import numpy as np

from nextview_client import Client, Intrinsics, Status, Target, propose_candidates

CAMERA = Intrinsics(width=320, height=240, fx=262.0, fy=262.0, cx=159.5, cy=119.5)
TARGET = Target(center=(0.0, 0.0, 0.2), extents=(0.66, 0.44, 0.44))
MOST_VIEWS, TOLERANCE_M = 20, 0.01


def capture(world_from_camera: np.ndarray) -> np.ndarray:
    """Moves there, and returns depth in metres. Here the object is an ellipsoid, with nothing around it."""
    semi_axes_m = np.array([0.3, 0.2, 0.2])
    rows, columns = np.mgrid[: CAMERA.height, : CAMERA.width]
    pixels = np.dstack([(columns - CAMERA.cx) / CAMERA.fx, (rows - CAMERA.cy) / CAMERA.fy, rows * 0 + 1])
    rays = pixels @ world_from_camera[:3, :3].T / semi_axes_m
    eye = (world_from_camera[:3, 3] - TARGET.center) / semi_axes_m
    a, b = (rays**2).sum(-1), rays @ eye
    discriminant = b**2 - a * (eye @ eye - 1)
    return np.where(discriminant > 0, (-b - np.sqrt(np.abs(discriminant))) / a, np.inf)


def main(address: str = "127.0.0.1:50051") -> None:
    poses = propose_candidates(TARGET, 256, camera=CAMERA, elevations_rad=(-1.0, 1.3))
    here = poses[0]
    with Client(address, token=os.environ.get("NEXTVIEW_TOKEN")) as client, client.open_scene() as scene:
        for view in range(1, MOST_VIEWS + 1):
            scene.observe(capture(here), here, CAMERA)  # with a segmentation, add labels=
            scores = scene.score_candidates(
                TARGET, poses, tolerance_m=TOLERANCE_M, rank_by="coverage", check_paths=True
            )
            place = here[:3, 3].round(2)
            print(f"View {view} from {place}: {scores.coverage:.0%} covered, {scores.status.name}")
            if scores.status is not Status.SCANNING:
                break
            here = poses[scores.best]


if __name__ == "__main__":
    main(*sys.argv[1:])
