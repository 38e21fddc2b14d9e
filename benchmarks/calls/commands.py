"""Whole commands, from launch to exit."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from benchmarks.calls.timing import median_ms, show, took_ms
from PIL import Image
from scipy.spatial.transform import Rotation

from nextview_server.bench.ball import TARGET, frames
from nextview_server.bench.process import server_process


def nextview(*arguments: object, folder: str | None = None) -> None:
    command = [sys.executable, "-m", "nextview_server", *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)


def start_up() -> None:
    def serve() -> None:
        with server_process():
            pass

    show("nextview --help", median_ms(lambda: nextview("--help")))
    show(
        "import nextview_client",
        median_ms(lambda: subprocess.check_call([sys.executable, "-c", "import nextview_client"])),
    )
    show("nextview serve, until it serves", took_ms(serve))


def plan() -> None:
    box = np.concatenate([TARGET.center - TARGET.extents / 2, TARGET.center + TARGET.extents / 2])
    views = frames(60, 640, 480)
    camera = views[0].camera
    flags = ["--box", *box, "--intrinsics", camera.fx, camera.fy, camera.cx, camera.cy, "--depth-unit", 0.001]
    with tempfile.TemporaryDirectory() as folder:
        with (
            Path(folder, "depth.txt").open("w") as images,
            Path(folder, "groundtruth.txt").open("w") as poses,
        ):
            for second, frame in enumerate(views):
                Image.fromarray((frame.depth * 1000).astype(np.uint16)).save(Path(folder, f"{second}.png"))
                pose = frame.world_from_camera
                print(second, f"{second}.png", file=images)
                print(second, *pose[:3, 3], *Rotation.from_matrix(pose[:3, :3]).as_quat(), file=poses)
        for count in (3, 60):
            run = lambda count=count: nextview("plan", ".", *flags, f"--frames=:{count}", folder=folder)  # noqa: E731
            show(f"nextview plan, {count} frames of 640x480", took_ms(run))


def training() -> None:
    with tempfile.TemporaryDirectory() as folder:
        show(
            "nextview generate, 40 scenes",
            took_ms(lambda: nextview("generate", "data", "--scenes=40", folder=folder)),
        )
        flags = ["--data=data", "--steps=10", "--scans=10", "--head-steps=10"]
        show(
            "nextview train, 10 steps of each stage",
            took_ms(lambda: nextview("train", "run", *flags, folder=folder)),
        )
