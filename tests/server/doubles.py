"""A planner that costs nothing and can be made to stall or fail, for tests of the server around it."""

import threading
from types import SimpleNamespace

import numpy as np

from nextview_models.planning.query import Answer
from nextview_models.planning.status import Progress, Status


class EchoPlanner:
    """A row's score depends on its position and on every reading and pose of the scene."""

    info = SimpleNamespace(name="echo", sha256="0" * 64, max_horizon=5, device="cpu")
    cached_bytes = device_bytes = 0

    def __init__(self):
        self.open, self.entered = threading.Event(), threading.Event()
        self.open.set()
        self.batches, self.forgotten = [], []

    def warm_up(self):
        pass

    def check(self, query):
        pass

    def forget(self, scene_key):
        self.forgotten.append(scene_key)

    def answer(self, queries):
        self.entered.set()
        assert self.open.wait(20)
        self.batches.append(list(queries))
        return [self.answer_one(query) for query in queries]

    def answer_one(self, query):
        seen = sum(
            (row + 1)
            * (record.world_from_sensor.sum() + sum(view.depth_m.clip(0, 9).mean() for view in record.views))
            for row, record in enumerate(query.records)
        )
        rri = np.sin(seen + query.world_from_candidates[:, :3, 3].sum(1)).astype(np.float32) ** 2
        best = int(rri.argmax()) if len(rri) else None
        reason, top_k = np.zeros(len(rri), np.uint8), np.zeros(0, np.int32)
        return Answer(
            rri, rri, rri, rri, rri, reason, best, top_k, 0.0, Progress(0, 0, 0, Status.SCANNING), *[None] * 5
        )
