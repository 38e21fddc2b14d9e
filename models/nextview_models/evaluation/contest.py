"""The planners on one trial, and the states in which they are all asked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nextview_models.evaluation.classical import Classical
from nextview_models.evaluation.learned import Learned
from nextview_models.evaluation.measures import regret, spearman
from nextview_models.evaluation.trial import Trial, Views, scan
from nextview_models.planning.planner import Planner
from nextview_models.simulation.viewpoints import TRAINING_MIX, Family

POSES = {
    Family.SHELL: 48,
    Family.ASKEW: 20,
    Family.WIDE: 10,
    Family.GROUND: 20,
    Family.FREE: 4,
    Family.NEARBY: 10,
    Family.RASTER: 32,
}
STATES = 3
TABLE_ROWS = 48
BESIDE_CHARTS = (("Spearman", "ray casting's Spearman"), ("regret", "ray casting's regret"))
_PATH_CHOICES = 8


@dataclass(frozen=True)
class Contest:
    planner: Planner
    trial: Trial

    @cached_property
    def learned(self) -> Learned:
        return Learned(self.planner, self.trial)

    @cached_property
    def classical(self) -> Classical:
        return Classical(self.trial)

    @cached_property
    def pool(self) -> np.ndarray:
        """The rows of every family that training has."""
        return self.trial.rows_of(*TRAINING_MIX)

    @cached_property
    def states(self) -> list[Views]:
        return [self.state(count + 1) for count in range(STATES)]

    def state(self, count: int) -> Views:
        """Each view is the truly best of a few, so that the path is no contestant's own."""
        first = self.trial.first_view(self.pool) or (int(self.pool[0]),)
        return scan(self.trial.rri, first, count - 1, lambda views: self.table(views)[:_PATH_CHOICES])

    def table(self, views: Views) -> np.ndarray:
        """The rows on offer, the same for every planner at each move, less those that it has visited."""
        rows = self.trial.rng("table", len(views)).permutation(self.pool)
        return rows[~np.isin(rows, views)][:TABLE_ROWS]

    def beside_ray_casting(self, views: Views, rows: np.ndarray) -> dict[str, float]:
        true, ours = self.trial.rri(views, rows), self.learned.rri(views, rows)
        theirs = self.classical.ray_casting(views, rows)
        return {
            "Spearman": spearman(ours, true),
            "ray casting's Spearman": spearman(theirs, true),
            "regret": regret(ours, true),
            "ray casting's regret": regret(theirs, true),
            "MAE": float(np.abs(ours - true).mean()),
        }
