"""Planners scan one trial in closed loop, with nextview behind a server as a robot would have it."""

from dataclasses import asdict

import numpy as np

from nextview_client import Client, Intrinsics, Scene, Target
from nextview_models.evaluation.classical import Classical
from nextview_models.evaluation.trial import Policy, Trial, Views, scan


class Served:
    """A policy for one scan: each call sends the views that are new, and scores."""

    def __init__(self, remote: Scene, trial: Trial) -> None:
        self._remote, self._trial, self._sent = remote, trial, 0
        self._camera = Intrinsics(**asdict(trial.scene.camera))
        self._target = Target(trial.box.center, trial.box.extents, trial.box.world_from_box)

    def __call__(self, views: Views, rows: np.ndarray) -> np.ndarray:
        for row in views[self._sent :]:
            self._remote.observe(*self._trial.read(row), self._camera)
        self._sent = len(views)
        return self._remote.score_candidates(self._target, self._trial.scene.poses[rows]).rri


def race(client: Client, trial: Trial, moves: int) -> dict[str, Views]:
    """Each planner's views, from the same first one. Every pose not yet visited is on offer at each move."""
    rows = np.arange(len(trial.scene.poses))
    with client.open_scene() as remote:
        policies: dict[str, Policy] = {
            "nextview": Served(remote, trial),
            "ray casting": Classical(trial).ray_casting,
            "oracle": trial.rri,
        }
        return {
            name: scan(policy, trial.first_view(rows), moves, lambda views: np.setdiff1d(rows, views))
            for name, policy in policies.items()
        }


def errors_mm(trial: Trial, views: Views) -> list[float]:
    """The true RMS error after each view."""
    return [1000 * trial.scene.size_m * trial.error(views[: count + 1]) for count in range(len(views))]
