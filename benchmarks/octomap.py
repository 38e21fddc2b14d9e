"""`score_candidates` through gRPC, beside ray casting by OctoMap and by this project's own ray caster.

    apt-get install g++ liboctomap-dev
    python -m benchmarks.octomap

Both ray casters get the same map and the same rays. Making the rays is left out of OctoMap's time.
"""

import ctypes
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import typer
from benchmarks.culling.tables import print_table

from nextview_client import Client
from nextview_models.evaluation.classical import Classical
from nextview_models.evaluation.trial import Case, Trial, scan
from nextview_models.evaluation.voxel_map import VoxelMap
from nextview_models.simulation.viewpoints import Family
from nextview_server.demonstration.race import Served
from nextview_server.embedded import local_server

OURS, CASTER, OCTOMAP = "nextview, through gRPC", "this project's ray caster", "OctoMap"


class OctoMap:
    def __init__(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            source, library = Path(__file__).with_suffix(".cpp"), f"{folder}/gains.so"
            flags = ["-O3", "-march=native", "-DNDEBUG", "-shared", "-fPIC", "-loctomap", "-loctomath"]
            subprocess.check_call(["g++", source, "-o", library, *flags])
            self._code = code = ctypes.CDLL(library)
        tree, array = ctypes.c_void_p, partial(np.ctypeslib.ndpointer, flags="C")
        code.make_tree.argtypes, code.make_tree.restype = [array(np.int16), array(np.int64)], tree
        code.count_unknown.argtypes = [tree, array(np.int64), array(np.float64), ctypes.c_int64]
        code.count_unknown.restype, code.free_tree.argtypes = ctypes.c_int64, [tree]
        self._tree = None

    def load(self, voxels: VoxelMap) -> None:
        self._code.free_tree(self._tree)
        self._tree, self._box = (
            self._code.make_tree(voxels.log_odds, np.array(voxels.log_odds.shape)),
            voxels.inner,
        )

    def unknown(self, segments: list[np.ndarray]) -> np.ndarray:
        return np.array(
            [self._code.count_unknown(self._tree, self._box, view, len(view)) for view in segments]
        )


def _timed(call: Callable[[], np.ndarray], repeats: int) -> tuple[float, np.ndarray]:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        scores = call()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), scores


def _measure(client: Client, octomap: OctoMap, trial: Trial) -> dict[str, tuple[float, np.ndarray]]:
    scene, rows = trial.scene, np.arange(len(trial.scene.poses))
    views = scan(trial.rri, trial.first_view(rows), 1, lambda _: rows)
    voxels = Classical(trial).voxel_map(views)
    segments = voxels.segments(scene.camera, scene.poses)
    octomap.load(voxels)
    with client.open_scene() as remote:
        served, rng = Served(remote, trial), trial.rng("order")
        ours = _timed(lambda: served(views, rng.permutation(rows)), 41)
    return {
        OURS: ours,
        CASTER: _timed(lambda: voxels.gains(scene.camera, scene.poses).unknown, 3),
        OCTOMAP: _timed(lambda: octomap.unknown(segments), 1),
    }


def main(scenes: int = 5, candidates: int = 256) -> None:
    octomap, seconds, counts = OctoMap(), defaultdict(list), defaultdict(list)
    with local_server() as address, Client(address) as client:
        for number in range(scenes):
            trial = Case(0, number).trial({Family.SHELL: candidates})
            for name, (taken, scores) in _measure(client, octomap, trial).items():
                seconds[name].append(taken)
                counts[name].append(scores)
    apart = np.abs(np.subtract(counts[CASTER], counts[OCTOMAP])).sum() / np.sum(counts[OCTOMAP])
    print_table(
        f"{candidates} candidates after 2 views; the mean of {scenes} scenes. "
        f"The ray casters' counts differ by {apart:.3%}.",
        ["Scorer", "ms a table", "Times as long"],
        (
            [name, f"{1000 * np.mean(s):.1f}", f"{np.mean(s) / np.mean(seconds[OURS]):.1f}"]
            for name, s in seconds.items()
        ),
    )


if __name__ == "__main__":
    typer.run(main)
