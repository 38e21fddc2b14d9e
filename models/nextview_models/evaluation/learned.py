"""A checkpoint as one of a trial's planners."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nextview_models.evaluation.trial import Trial, Views
from nextview_models.planning.planner import Planner
from nextview_models.planning.query import Answer, Query


@dataclass(frozen=True)
class Learned:
    planner: Planner
    trial: Trial

    def ask(self, views: Views, rows: np.ndarray, **options: Any) -> Answer:
        """`options` are fields of Query."""
        trial, poses = self.trial, self.trial.scene.poses
        records, up = tuple(map(trial.record, views)), np.array([0.0, 0, 1])
        # The views name the cached state, as planners that branch apart come back to it.
        query = Query(views, records, up, trial.box, trial.scene.camera, poses[views[-1]], poses[rows])
        (answer,) = self.planner.answer([replace(query, **options)])
        if isinstance(answer, Exception):
            raise answer
        return answer

    def rri(self, views: Views, rows: np.ndarray) -> np.ndarray:
        return self.ask(views, rows).rri
