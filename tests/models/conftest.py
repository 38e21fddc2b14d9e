"""A simulated scene, and queries about it."""

import numpy as np
import pytest

from nextview_models.planning.planner import Planner
from nextview_models.planning.query import Query
from nextview_models.simulation.boxes import loose_box
from nextview_models.simulation.scene import random_scene
from nextview_models.simulation.sensor import Sensor
from nextview_models.simulation.viewpoints import Family


@pytest.fixture(scope="session")
def scenes():
    mix = {Family.SHELL: 0.8, Family.ASKEW: 0.2}
    return [random_scene(np.random.default_rng([7, 7, i]), poses=48, mix=mix) for i in range(12)]


@pytest.fixture(scope="session")
def planner():
    return Planner(device="cpu")


@pytest.fixture(scope="session")
def ask():
    def query(scene, seen=None, sensor=Sensor(), **settings):  # noqa: B008
        """About all of the scene's poses, after the views `seen` (the most revealing one, by default)."""
        rng = np.random.default_rng(0)
        seen = [scene.squared.mean(1).argmin()] if seen is None else seen
        box = loose_box(rng, scene)
        records = tuple(sensor.record(rng, scene, scene.poses[row]) for row in seen)
        up, current = np.array([0.0, 0, 1]), scene.poses[seen[-1]]
        return Query(None, records, up, box, scene.camera, current, scene.poses, **settings)

    return query
