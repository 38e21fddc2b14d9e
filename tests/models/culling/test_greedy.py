"""The cull against its definition: every quantity is solved from scratch for every candidate."""

import numpy as np
import pytest
from benchmarks.culling.peers import JITTER, dense_downdates, variances
from benchmarks.culling.sequences import PATHS, simulate

from nextview_models.culling import (
    KERNEL_OBJECTIVES,
    Cancelled,
    CullOptions,
    Matrix,
    Stop,
    cull,
    kept_against_tau,
)


def unique_information(kernel, alive):
    return 1 / np.linalg.inv(kernel[alive][:, alive] + JITTER * np.eye(len(alive))).diagonal()


def by_definition(kernel, tau, objective, history, free):
    """Yields (view, v_i, score, worst after) until no view is feasible."""
    history = list(history)
    while True:
        alive = [view for view in range(len(kernel)) if view not in history]
        before, uniques, feasible = variances(kernel, alive)[history], unique_information(kernel, alive), []
        for place, view in enumerate(alive):
            if view not in free or uniques[place] > tau:
                continue
            others = alive[:place] + alive[place + 1 :]
            after = variances(kernel, others)[history]
            if (after <= np.where(before > tau, before + 0.01, tau)).all():
                worst = after.max(initial=uniques[place])
                loss = (after - before).sum() + (
                    unique_information(kernel, others) - np.delete(uniques, place)
                ).sum()
                score = {"unique": uniques[place], "minimax": worst, "total-loss": uniques[place] + loss}[
                    objective
                ]
                feasible.append((score, uniques[place], view, worst))
        if not feasible:
            return
        least = min(feasible)[0]
        score, unique, view, worst = min(
            (each for each in feasible if each[0] <= least * (1 + 1e-9)), key=lambda each: each[1]
        )
        history.append(view)
        yield view, unique, score, worst


@pytest.mark.parametrize("objective", KERNEL_OBJECTIVES)
@pytest.mark.parametrize("seed", range(6))
def test_every_cull_is_the_best_feasible_one(objective, seed):
    rng = np.random.default_rng(seed)
    kernel = simulate(120, PATHS[seed % 3], seed, 128).kernel[::3, ::3]
    # A run of culled views leaves some of them over budget, so that both kinds of veto are met.
    history = range(12, 12 + seed * 2)
    protected, window = rng.choice(40, 3), rng.choice(40, 30 if seed % 2 else 40, replace=False)
    tau = rng.uniform(0.15, 0.35)
    options = CullOptions(tau, objective, min_keyframes=0, protected=protected, window=window)
    report = cull(Matrix(kernel), options, history=history)
    expected = np.array(list(by_definition(kernel, tau, objective, history, {*window} - {0, 39, *protected})))
    found = np.c_[report.culled, report.unique_information, report.score, report.worst_after]
    np.testing.assert_allclose(found, expected, atol=1e-8)
    assert report.stop == Stop.BUDGET


@pytest.mark.parametrize("path", PATHS)
def test_delayed_updates_give_the_order_of_dense_ones(path):
    kernel = simulate(260, path).kernel
    assert cull(Matrix(kernel), CullOptions()).culled.tolist() == dense_downdates(kernel, 0.3)


@pytest.mark.parametrize("objective", KERNEL_OBJECTIVES)
@pytest.mark.parametrize("window", [None, range(60, 200)])
def test_no_culled_view_is_ever_beyond_tau_over_many_calls(objective, window):
    kernel, history = simulate(240, "wander", 1).kernel, []
    for cap in (1, 55, 30, None):
        report = cull(
            Matrix(kernel), CullOptions(0.25, objective, max_per_call=cap, window=window), history=history
        )
        history += report.culled.tolist()
        assert report.worst_unexplained == pytest.approx(variances(kernel, report.kept).max(), abs=1e-9)
        assert report.worst_after.max() <= 0.25
    assert report.stop == Stop.BUDGET
    assert set(history) <= set(window or range(1, 239))
    assert history == cull(Matrix(kernel), CullOptions(0.25, objective, window=window)).culled.tolist()


@pytest.mark.parametrize("objective", KERNEL_OBJECTIVES)
def test_the_log_determinant_falls_by_the_log_of_each_unique_information(objective):
    kernel = simulate(150).kernel
    report = cull(Matrix(kernel), CullOptions(objective=objective, keep=7))
    kernel += JITTER * np.eye(150)
    left = np.linalg.slogdet(kernel[report.kept][:, report.kept])[1]
    assert left == pytest.approx(
        np.linalg.slogdet(kernel)[1] - np.log(report.unique_information).sum(), abs=1e-7
    )
    assert (len(report.kept), report.stop) == (7, Stop.KEEP)


@pytest.mark.parametrize("options", [CullOptions(), CullOptions(keep=5)])
def test_scores_rise_for_unique(options):
    assert (np.diff(cull(Matrix(simulate(200).kernel), options).score) >= 0).all()


@pytest.mark.parametrize(("price", "goes"), [(0.009, True), (0.011, False)])
def test_a_row_over_budget_allows_only_the_slack(price, goes):
    shared = (price * (1 - 0.9**2)) ** 0.5
    kernel = np.array([[1, 0, shared], [0, 1, 0.9], [shared, 0.9, 1]])
    report = cull(Matrix(kernel), CullOptions(min_keyframes=0, protect_last=0), history=[0])
    assert report.culled.tolist() == [2] * goes


def test_a_row_culled_right_at_tau_does_not_gain_the_slack():
    kernel = np.array([[1, 0.5, 0.47], [0.5, 1, 0.9], [0.47, 0.9, 1]])
    tau = variances(kernel, [1, 2])[0] - 1e-9
    assert 0 < variances(kernel, [1])[0] - tau < 0.01
    assert not len(
        cull(Matrix(kernel), CullOptions(tau, min_keyframes=0, protect_last=0), history=[0]).culled
    )


@pytest.mark.parametrize("objective", KERNEL_OBJECTIVES)
def test_of_exact_duplicates_the_earlier_goes_first(objective):
    options = CullOptions(objective=objective, min_keyframes=1, protect_first=False, protect_last=0)
    assert cull(Matrix(np.ones((6, 6))), options).culled.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    ("options", "kept", "stop"),
    [
        ({}, 10, Stop.MIN_KEYFRAMES),
        ({"min_keyframes": 50}, 20, Stop.MIN_KEYFRAMES),
        ({"keep": 3, "tau": 0}, 3, Stop.KEEP),
        ({"max_per_call": 4}, 16, Stop.MAX_PER_CALL),
        ({"protect_last": 14}, 15, Stop.NO_CANDIDATES),
        ({"window": []}, 20, Stop.NO_CANDIDATES),
        ({"tau": 0}, 20, Stop.BUDGET),
    ],
)
def test_the_report_says_why_it_stopped(options, kept, stop):
    report = cull(Matrix(np.ones((20, 20))), CullOptions(**options))
    assert (len(report.kept), report.stop) == (kept, stop)


def test_ids_are_the_callers_own():
    kernel, ids = simulate(60).kernel, np.arange(60)[::-1] * -(10**15)
    by_row = cull(Matrix(kernel), CullOptions(protected=[7], window=range(40)), history=[3])
    by_id = cull(Matrix(kernel), CullOptions(protected=ids[[7]], window=ids[:40]), ids=ids, history=ids[[3]])
    assert by_id.culled.tolist() == ids[by_row.culled].tolist()
    assert by_id.kept.tolist() == ids[by_row.kept].tolist()


@pytest.mark.parametrize("objective", KERNEL_OBJECTIVES)
def test_the_curve_is_what_a_cull_at_each_tau_keeps(objective):
    views, taus = Matrix(simulate(160, "wander").kernel), [0.01, 0.07, 0.15, 0.3, 0.5, 0.9]
    expected = [len(cull(views, CullOptions(tau, objective), history=[5, 6]).kept) for tau in taus]
    assert kept_against_tau(views, CullOptions(objective=objective), taus, history=[5, 6]) == expected


@pytest.mark.parametrize("polls", [0, 2, 6])
def test_a_cull_stops_when_it_is_cancelled(polls):
    answers = iter([False] * polls + [True])
    with pytest.raises(Cancelled):
        cull(Matrix(simulate(250).kernel), CullOptions(), cancelled=answers.__next__)
