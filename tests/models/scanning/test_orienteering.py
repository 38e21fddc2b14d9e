import itertools

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from nextview_models.culling.cancellation import Cancelled
from nextview_models.mapping.box import Box
from nextview_models.mapping.camera import facing
from nextview_models.mapping.lattice import place_lattice
from nextview_models.planning.cache import ITEMS_A_SCENE, SceneCache
from nextview_models.planning.forecast import Forecast
from nextview_models.scanning.joint import covered_sets
from nextview_models.scanning.orienteering import Problem, solve


def random_problem(rng, stops=8):
    places = rng.random((stops, 2))
    sets = np.packbits(rng.random((stops, 2, 64)) < rng.uniform(0, 0.4, (stops, 2, 1)), 2).view(np.uint64)
    sets[0] = 0
    cost = cdist(places, places) * rng.uniform(1, 1.3, (stops, stops)) + 0.1
    return Problem(sets, np.full(2, 1 / 64), np.array([1, 0.5]), cost, budget=1.5, most_stops=4)


def test_paths_keep_their_limits_and_come_close_to_the_best_of_all():
    shares = []
    for seed in range(8):
        problem = random_problem(np.random.default_rng(seed))
        every = (np.array([0, *stops]) for n in range(5) for stops in itertools.permutations(range(1, 8), n))
        best = max(problem.gains(path) @ problem.weights for path in every if problem.cost_of(path) <= 1.5)
        path = solve(problem)
        assert path[0] == 0 and len(path) <= 5 and problem.cost_of(path) <= 1.5
        shares.append(problem.gains(path) @ problem.weights / best)
    assert min(shares) > 0.9 and np.mean(shares) > 0.98


def test_a_cancelled_search_stops():
    with pytest.raises(Cancelled):
        solve(random_problem(np.random.default_rng(0)), lambda: True)


def test_near_views_overlap_and_opposite_ones_are_independent():
    poses = facing(np.array([[3.0, 0, 0], [3, 0.05, 0], [-3, 0, 0]]), np.zeros(3))
    lattice = place_lattice(Box(np.zeros(3), np.ones(3), np.eye(3)), np.eye(3)[2], poses[0])
    forecast = Forecast(lattice, None, np.zeros((96, 3), np.float32), np.full((3, 96), 0.4, np.float32))
    first, beside, opposite = np.unpackbits(covered_sets(forecast, poses).view(np.uint8), 1)
    assert first.mean() == pytest.approx(0.4, abs=0.03)
    assert (first | beside).mean() == pytest.approx(first.mean(), abs=0.01)
    assert (first | opposite).mean() == pytest.approx(1 - 0.6**2, abs=0.04)


def test_the_cache_keeps_the_maps_of_all_of_a_routes_targets():
    cache, targets = SceneCache(1 << 20), 2 * ITEMS_A_SCENE
    cache.make_room("scene", targets)
    for name in ("obstacles", *range(targets)):
        cache.put("scene", name, np.zeros(1))
    assert cache.get("scene", "obstacles") is not None and cache.nbytes == 8 * (targets + 1)
