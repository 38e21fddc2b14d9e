"""What the packaged checkpoint must get right, on scenes that it was not trained on."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr

from nextview_models.planning.cache import ITEMS_A_SCENE
from nextview_models.planning.planner import Planner
from nextview_models.simulation.oracle import true_q, true_rri
from nextview_models.simulation.sensor import Sensor


def first_view(scene):
    return scene.squared.mean(1).argmin()


def test_scores_follow_the_oracle_from_depth_and_from_sparse_points(scenes, ask, planner):
    for sensor, least in ((Sensor(), 0.7), (Sensor(dropout=0.95, as_cloud=True), 0.6)):
        answers = planner.answer([ask(scene, sensor=sensor) for scene in scenes])
        truths = [true_rri(s.squared[first_view(s)], s.squared) for s in scenes]
        assert np.mean([spearmanr(a.rri, t)[0] for a, t in zip(answers, truths, strict=True)]) > least


def test_the_interval_and_the_error_are_calibrated(scenes, ask, planner):
    inside, ratios = [], []
    for scene in scenes:
        for seen in ([first_view(scene)], [first_view(scene), 0, 1]):
            answer, now = planner.answer([ask(scene, seen)])[0], scene.squared[seen].min(0)
            truth = true_rri(now, scene.squared)
            inside.append((answer.rri_low <= truth) & (truth <= answer.rri_high))
            ratios.append(answer.error_m / (np.sqrt(now.mean()) * scene.size_m))
    assert 0.65 < np.mean(inside) < 0.92
    assert np.median(np.abs(np.log(ratios))) < 0.2


def test_a_view_that_was_already_taken_is_worth_almost_nothing(scenes, ask, planner):
    for scene in scenes:
        seen = [first_view(scene), 0, 1]
        assert planner.answer([ask(scene, seen)])[0].rri[seen].max() < 0.03


def test_q_lies_between_rri_and_one_and_grows_with_horizon_step_and_discount(scenes, ask, planner):
    query = ask(scenes[0], horizon=3, max_step_m=scenes[0].size_m)
    changes = [{}, {"horizon": 2}, {"horizon": 5}, {"discount": 0.4}, {"max_step_m": np.inf}]
    base, shorter, longer, discounted, free = planner.answer([replace(query, **change) for change in changes])
    rows = base.reason == 0
    assert (base.rri[rows] < base.q[rows]).all() and (base.q[rows] <= 1).all()
    assert max(shorter.q[rows].mean(), discounted.q[rows].mean()) < base.q[rows].mean()
    assert base.q[rows].mean() < min(longer.q[rows].mean(), free.q[rows].mean())


def test_q_follows_the_callers_reachable_poses(scenes, ask, planner):
    errors, blind_errors = [], []
    for scene in scenes:
        positions, now = scene.poses[:, :3, 3], scene.squared[first_view(scene)]
        half_shell = positions[:, :2] @ positions[first_view(scene), :2] > 0
        top_plane = positions[:, 2] >= np.sort(positions[:, 2])[-6]
        for kept in (half_shell, top_plane):
            query = ask(scene, horizon=3, mask=kept)
            told, blind = planner.answer([replace(query, world_from_reachable=scene.poses[kept]), query])
            views = scene.squared[kept]
            exact = true_q(now, views, views, np.ones((2 * len(views), len(views)), bool), 3)
            errors.append(np.abs(told.q[kept] - exact).mean())
            blind_errors.append(np.abs(blind.q[kept] - exact).mean())
    assert np.mean(errors) < 0.6 * np.mean(blind_errors)


def test_with_nowhere_further_to_go_q_is_rri(scenes, ask, planner):
    far = scenes[0].poses + np.pad([[1e3], [0], [0], [0]], ((0, 0), (3, 0)))
    answer = planner.answer([ask(scenes[0], horizon=3, max_step_m=50.0, world_from_reachable=far)])[0]
    assert np.array_equal(answer.q, answer.rri)


def test_top_k_skips_copies_and_beats_the_k_best(scenes, ask, planner):
    together, apart = [], []
    for scene in scenes:
        query = replace(ask(scene, top_k=3), world_from_candidates=np.tile(scene.poses, (2, 1, 1)))
        answer, count = planner.answer([query])[0], len(scene.poses)
        assert answer.top_k[0] == answer.best and len(set(answer.top_k % count)) == 3
        for rows, errors in ((answer.top_k % count, together), (np.argsort(-answer.rri[:count])[:3], apart)):
            errors.append(np.log(scene.squared[[first_view(scene), *rows]].min(0).mean()))
    assert np.mean(together) < np.mean(apart)


def test_a_cached_map_gives_what_a_fresh_one_does_and_stays_within_bounds(scenes, ask):
    planner, query = Planner(device="cpu"), replace(ask(scenes[0], [0, 1, 2, 3], horizon=2), scene="a")
    moved = query.records[1].moved(scenes[0].poses[9])
    for records in (query.records[:2], query.records, query.records[1:], (query.records[0], moved)):
        cached, fresh = planner.answer([replace(query, records=records, scene=key) for key in ("a", None)])
        assert np.allclose(cached.q, fresh.q, atol=1e-6)
    planner.forget("a")
    planner.answer([replace(query, records=query.records[:1])])
    one = planner.cached_bytes
    for jitter in range(ITEMS_A_SCENE + 3):
        target = replace(query.target, center=query.target.center + 1e-4 * jitter)
        planner.answer([replace(query, target=target, records=query.records[:1])])
    assert planner.cached_bytes == pytest.approx(ITEMS_A_SCENE * one, abs=one / 4)
    planner.forget("a")
    assert planner.cached_bytes == 0
