import numpy as np
import pytest
from scipy.spatial.distance import cdist
from tests.server.scanning.blocks import CRATE, World, looking, target_of

from nextview_client import Client, InvalidRequest, RouteEnd, propose_candidates

BOXES = [CRATE, np.add(CRATE, (0, 8, 0))]
TARGETS = [target_of(box) for box in BOXES]
POSES = np.concatenate([propose_candidates(target, 24) for target in TARGETS])
START = looking((1, 0.2, 0.7))
POSITIONS = np.array([START, *POSES])[:, :3, 3]
STRAIGHT_M = cdist(POSITIONS, POSITIONS)


@pytest.fixture(scope="module")
def scene(address):
    with Client(address) as client, client.open_scene() as scene:
        yield World(*BOXES).show(scene, [looking((1, 8.2, 0.7), (0, 8, 0.15)), START])


def length_of(route, travel_m=STRAIGHT_M):
    stops = np.append(0, route.rows + 1)
    return travel_m[stops[:-1], stops[1:]].sum()


def test_a_larger_budget_covers_more_and_each_is_kept(scene):
    short, long = (scene.plan_route(TARGETS, POSES, budget_m=budget, view_cost_m=1) for budget in (5, 18))
    for route, budget in ((short, 5), (long, 18)):
        assert (
            route.length_m == pytest.approx(length_of(route)) and route.length_m + len(route.rows) <= budget
        )
        assert len(set(route.rows)) == len(route.rows)
    assert (short.rows < 24).all() and short.reason is RouteEnd.BUDGET
    assert (long.coverage > long.coverage_now + 0.1).all() and long.coverage.sum() > short.coverage.sum()


def test_one_view_adds_what_its_score_says_and_its_copies_add_nothing(scene):
    scores = scene.score_candidates(TARGETS[0], POSES, rank_by="coverage")
    route = scene.plan_route(TARGETS[0], POSES, max_views=1)
    assert route.reason is RouteEnd.MAX_VIEWS and route.coverage_now[0] == pytest.approx(scores.coverage)
    assert route.coverage[0] == pytest.approx(scores.coverage + scores.coverage_gain[scores.best], abs=0.02)
    copies = scene.plan_route(TARGETS[0], POSES[[scores.best] * 5], max_views=5)
    assert len(copies.rows) == 1 and copies.reason is RouteEnd.NOTHING_TO_GAIN


def test_weights_decide_between_targets(scene):
    assert (scene.plan_route(TARGETS, POSES, max_views=2, weights=[1, 100]).rows >= 24).all()
    assert (scene.plan_route(TARGETS, POSES, max_views=2, weights=[1, 0]).rows < 24).all()


def test_the_callers_own_costs_and_mask_hold(scene):
    rng = np.random.default_rng(0)
    travel_m = np.where(rng.random(STRAIGHT_M.shape) < 0.5, np.inf, rng.uniform(1, 3, STRAIGHT_M.shape))
    poses, mask = POSES.copy(), np.arange(48) % 3 > 0
    poses[1] = np.nan
    route = scene.plan_route(TARGETS, poses, mask, budget_m=9, travel_m=travel_m)
    assert len(route.rows) >= 3 and mask[route.rows].all() and 1 not in route.rows
    assert route.length_m == pytest.approx(length_of(route, travel_m)) and route.length_m <= 9


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"budget_m": 0.5, "view_cost_m": 1}, RouteEnd.BUDGET),
        ({"travel_m": np.full((49, 49), np.inf)}, RouteEnd.UNREACHABLE),
        ({"clearance_m": 50}, RouteEnd.NO_VALID_ROW),
        ({"max_views": 0}, RouteEnd.MAX_VIEWS),
    ],
)
def test_an_empty_route_says_why(scene, options, reason):
    route = scene.plan_route(TARGETS, POSES, **options)
    assert (len(route.rows), route.length_m, route.reason) == (0, 0, reason)
    np.testing.assert_array_equal(route.coverage, route.coverage_now)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"travel_m": np.ones((48, 48))}, r"travel_m: expected shape \(49, 49\).*current pose first"),
        ({"travel_m": -STRAIGHT_M}, r"travel_m: \[0, 1\] is negative"),
        ({"travel_m": STRAIGHT_M * np.nan}, "is NaN"),
        ({"budget_m": -1}, "budget_m"),
        ({"view_cost_m": np.nan}, "view_cost_m"),
        ({"max_views": 1000}, "limit of 256"),
        ({"weights": [1]}, "weights"),
        ({"weights": [0, 0]}, "weights"),
        ({"targets": []}, "1 to 64"),
        ({"targets": TARGETS * 33}, "1 to 64"),
        ({"poses": POSES.repeat(50, 0)}, "limit of 2,048"),
    ],
)
def test_bad_input_is_named(scene, arguments, cause):
    with pytest.raises(InvalidRequest, match=cause):
        scene.plan_route(**{"targets": TARGETS, "poses": POSES} | arguments)
