from dataclasses import replace

import numpy as np
import pytest

from nextview_models.evaluation.contest import POSES, Contest
from nextview_models.evaluation.parts import calibration, invariance, lookahead, scorer, stress
from nextview_models.evaluation.tally import Tally, summarise
from nextview_models.evaluation.trial import Case
from nextview_models.planning.planner import Planner, PlannerInfo
from nextview_models.planning.query import Answer
from nextview_models.simulation.oracle import true_q
from nextview_models.simulation.scene import random_scene
from nextview_models.simulation.viewpoints import TRAINING_MIX


class Clairvoyant:
    """Stands where a checkpoint would and answers with the truth, so that every figure is known."""

    info = PlannerInfo("truth", "", 3, "cpu")

    def __init__(self, trial):
        self.trial = trial

    def rows(self, poses):
        return np.abs(poses[:, None] - self.trial.scene.poses).sum((2, 3)).argmin(1)

    def answer(self, queries):
        (query,), scene = queries, self.trial.scene
        views = tuple(self.rows(np.array([record.world_from_sensor for record in query.records])))
        rows = self.rows(query.world_from_candidates)
        reachable = query.world_from_reachable
        further = self.trial.rows_of(0) if reachable is None else self.rows(reachable)
        eyes = scene.poses[:, :3, 3]
        reach = np.linalg.norm(eyes[np.r_[rows, further], None] - eyes[further], axis=-1) <= query.max_step_m
        q = true_q(
            self.trial.squared(views), scene.squared[rows], scene.squared[further], reach, query.horizon
        )
        rri, error_m = self.trial.rri(views, rows), self.trial.error(views) * scene.size_m
        top_k = np.argsort(-rri)[: query.top_k]
        known = {"rri": rri, "rri_low": rri - 0.01, "rri_high": rri + 0.01, "q": q, "policy_logit": -rri}
        unused = dict.fromkeys(Answer.__dataclass_fields__)
        return [Answer(**unused | known | {"top_k": top_k, "error_m": error_m})]


def measured(part, planner, trial):
    tally = Tally()
    part.measure(Contest(planner, trial), tally)
    return {
        (topic.key, row, column): figure.value
        for topic, table in summarise([tally]).items()
        for row, cells in table.items()
        for column, figure in cells.items()
    }


@pytest.fixture(scope="module")
def trial():
    return Case(0).trial(POSES)


def test_the_truth_ranks_and_scans_as_the_oracle_does(trial):
    found = measured(scorer, Clairvoyant(trial), trial)
    assert found["ranking", "nextview", "Spearman"] == pytest.approx(1)
    assert found["ranking", "policy_logit", "Spearman"] == pytest.approx(-1)
    assert found["ranking", "random", "regret ratio"] == found["ranking", "nextview", "regret"] == 0
    assert found["closed_loop", "nextview", "4 views"] == found["closed_loop", "oracle", "4 views"]
    assert found["closed_loop", "random", "wins"] == 1
    assert found["top_k", "k = 3", "top_k's lead"] == 0


def test_the_truth_is_calibrated(trial):
    found = measured(calibration, Clairvoyant(trial), trial)
    assert (found["rri_calibration", "all", "MAE"], found["rri_calibration", "all", "coverage"]) == (0, 1)
    assert found["error_calibration", "all", "relative error"] == pytest.approx(0, abs=1e-6)


def test_following_the_exact_q_ends_where_the_lookahead_oracle_does():
    trial = Case(0).trial(lookahead.POSES)
    found = measured(lookahead, Clairvoyant(trial), trial)
    for row in ("H = 2", "H = 3"):
        assert found["lookahead", row, "Q_H"] == pytest.approx(
            found["lookahead", row, "lookahead oracle"], abs=1e-4
        )
        assert found["lookahead", row, "Q_H"] >= found["lookahead", row, "greedy oracle"] - 1e-4
        assert found["lookahead_values", row, "MAE"] < 1e-4
    assert found["lookahead", "H = 3", "recovery from ray casting"] == pytest.approx(1, abs=0.01)


def test_scores_that_are_centred_over_the_table_are_caught(trial):
    class Centred(Clairvoyant):
        info = replace(Clairvoyant.info, max_horizon=1)

        def answer(self, queries):
            return [replace(answer, q=answer.q - answer.q.mean()) for answer in super().answer(queries)]

    found = measured(invariance, Centred(trial), trial)
    assert found["invariance", "the best row 20 times more", "q"] > 0.01
    assert found["invariance", "rows shuffled", "q"] < 1e-6
    assert max(value for (_, _, column), value in found.items() if column == "rri") < 1e-6


def test_each_stress_reaches_the_checkpoint(trial):
    found = measured(stress, Planner(device="cpu"), trial)
    for key in ("stress_noise", "stress_pose", "stress_box", "stress_sparse", "stress_history"):
        errors = [value for (topic, _, column), value in found.items() if (topic, column) == (key, "MAE")]
        assert len(set(errors)) == len(errors) >= 3


def test_no_case_is_the_training_scene_of_the_same_seed_and_number():
    trained_on = random_scene(np.random.default_rng([0, 0]), poses=16)
    evaluated = Case(0, 0).trial(dict.fromkeys(TRAINING_MIX, 3)).scene
    assert evaluated.target.shape != trained_on.target.shape
