"""Calls through the Python client, against a server in another process."""

import itertools
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from statistics import median

import numpy as np
from benchmarks.calls.timing import median_ms, show, took_ms

from nextview_client import Client, DepthFrame, Scene, Target
from nextview_server.bench.ball import TARGET, frames, table

TABLE = table(256, seed=1)
_IMPORT_TORCH = """
import prometheus_client, torch
print(prometheus_client.REGISTRY.get_sample_value("process_resident_memory_bytes"))
"""


def observe(scene: Scene, frame: DepthFrame) -> None:
    scene.observe(frame.depth, frame.world_from_camera, frame.camera)


def step(scene: Scene, frame: DepthFrame, **options: object) -> None:
    observe(scene, frame)
    scene.score_candidates(TARGET, TABLE, **options)


def scanned(client: Client, views: list[DepthFrame]) -> Scene:
    scene = client.open_scene()
    for frame in views:
        observe(scene, frame)
    return scene


def candidates(client: Client) -> None:
    with scanned(client, frames(3)) as scene:
        for rows in (1, 16, 256, 2048, 10_000):
            poses = table(rows, seed=1)
            show(f"score {rows:,} rows", median_ms(partial(scene.score_candidates, TARGET, poses)))
            show("  at horizon 3", median_ms(partial(scene.evaluate_qh, TARGET, poses, horizon=3)))


def options(client: Client) -> None:
    choices = {"top_k": 8, "explain": True, "policy": True, "clearance_m": 0.1, "check_paths": True}
    with scanned(client, frames(3)) as scene:
        for name, value in choices.items():
            call = partial(scene.score_candidates, TARGET, TABLE, **{name: value})
            show(f"score 256 rows, {name}={value}", median_ms(call))
        call = partial(scene.score_candidates, TARGET, table(10_000), top_k=64)
        show("score 10,000 rows, top_k=64", median_ms(call))
    for name, finish in (
        ("clearance_m", lambda scene: scene.score_candidates(TARGET, TABLE, clearance_m=0.1)),
        ("horizon 3", lambda scene: scene.evaluate_qh(TARGET, TABLE, horizon=3)),
    ):
        with client.open_scene() as scene:
            steps = [
                took_ms(partial(observe, scene, f)) + took_ms(partial(finish, scene)) for f in frames(15)
            ]
            show(f"step with {name}", median(steps))


def depth(client: Client) -> None:
    for width, height in ((160, 120), (640, 480), (1920, 1080)):
        views = frames(3, width, height) * 5
        with client.open_scene() as scene:
            show(f"step at {width}x{height}", median(took_ms(partial(step, scene, f)) for f in views))
            show("  observe alone", median(took_ms(partial(observe, scene, f)) for f in views))
    for count in (1000, 100_000):
        points = np.random.default_rng(0).normal((0, 0, 1.5), 0.2, (count, 3)).astype(np.float32)
        with client.open_scene() as scene:
            show(f"observe {count:,} points", median_ms(partial(scene.observe_points, points, TABLE[0]), 0.1))


def stateless(client: Client) -> None:
    for count in (1, 10, 100):
        call = partial(client.score_candidates, TARGET, TABLE, observations=frames(count))
        show(f"score with {count} frames in the call", median_ms(call))


def long_scene(client: Client) -> None:
    views = frames(1005)
    with client.open_scene() as scene:
        steps_ms = [took_ms(partial(step, scene, frame)) for frame in views]
        for number in (10, 100, 1000):
            show(f"step on frame {number:,} (the median of 11)", median(steps_ms[number - 6 : number + 5]))
        show("mean step, with the scene's thinning", np.mean(steps_ms))
        show("slowest step", max(steps_ms))
        _revisions(scene)
    with scanned(client, views[:10]) as scene:
        _revisions(scene)


def _revisions(scene: Scene) -> None:
    poses, rng = scene.observation_poses(), np.random.default_rng(0)

    def jittered() -> None:
        scene.score_candidates(Target(TARGET.center + rng.normal(0, 0.002, 3), TARGET.extents), TABLE)

    def close_loop() -> None:
        for pose in poses.values():
            pose[:3, 3] += rng.normal(0, 0.001, 3)
        scene.correct_poses(poses)
        scene.score_candidates(TARGET, TABLE)

    show(f"new or jittering target, {len(poses)} frames held", median_ms(jittered))
    show(f"loop closure and score, {len(poses)} frames held", median_ms(close_loop))


def scenes(client: Client) -> None:
    """An ordinary scene has 20 frames and one target."""
    views, opened = frames(20), []
    torch_bytes = float(subprocess.check_output([sys.executable, "-c", _IMPORT_TORCH]))
    show("a process that only imports torch", torch_bytes / 2**20, "MiB")
    with ExitStack() as stack:
        for count in (1, 10, 100):
            while len(opened) < count:
                opened.append(stack.enter_context(scanned(client, views)))
                opened[-1].score_candidates(TARGET, TABLE)
            calls = itertools.cycle([partial(scene.score_candidates, TARGET, TABLE) for scene in opened])
            show(f"score, {count} scenes in turn", median(took_ms(next(calls)) for _ in range(200)))
            show(
                "  server memory beyond that",
                (client.server_info().resident_bytes - torch_bytes) / 2**20,
                "MiB",
            )
