"""The packaged checkpoint's figures on fixed scenes. A new one must do as well, so raise these with it."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from nextview_models.checkpoint import PACKAGED, load_checkpoint, save_checkpoint
from nextview_models.evaluation.measures import regret, spearman
from nextview_models.planning.planner import Planner
from nextview_models.simulation.oracle import true_rri
from nextview_models.simulation.scene import QUICK_RAY_SPACING, random_scene
from nextview_models.simulation.setups import Setup

TOLERANCE = 0.012
# Each is a little worse than what was measured, to allow for another CPU's rounding.
FLOORS = {"rri spearman": 0.875, "coverage spearman": 0.85}
CEILINGS = {
    "rri regret": 0.04,
    "rri mae": 0.085,
    "coverage regret": 0.022,
    "coverage gain mae": 0.024,
    "coverage mae": 0.057,
}


@pytest.fixture(scope="module")
def states(scenes, ask):
    """Queries after one, two and four views, each with its scene and views."""
    others = [
        random_scene(np.random.default_rng([7, 8, n]), poses=48, setup=setup, ray_spacing=QUICK_RAY_SPACING)
        for n, setup in enumerate(list(Setup)[1:])
    ]
    found = []
    for scene in scenes + others:
        seen = [scene.squared.mean(1).argmin(), 0, 1, 2]
        query = ask(scene, seen, tolerance_m=TOLERANCE * scene.size_m)
        found += [(replace(query, records=query.records[:n]), scene, seen[:n]) for n in (1, 2, 4)]
    return found


def shortfalls(planner, states):
    rows = []
    for answer, (_, scene, seen) in zip(planner.answer([state[0] for state in states]), states, strict=True):
        covers = (scene.distances < TOLERANCE)[:, (scene.distances < TOLERANCE).any(0)]
        covered = covers[seen].any(0)
        rri, gain = true_rri(scene.squared[seen].min(0), scene.squared), (covers & ~covered).mean(1)
        rows.append(
            {
                "rri spearman": spearman(answer.rri, rri),
                "rri regret": regret(answer.rri, rri),
                "rri mae": np.abs(answer.rri - rri).mean(),
                "coverage spearman": spearman(answer.coverage_gain, gain),
                "coverage regret": regret(answer.coverage_gain, gain),
                "coverage gain mae": np.abs(answer.coverage_gain - gain).mean(),
                "coverage mae": abs(answer.progress.coverage - covered.mean()),
            }
        )
    means = {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}
    return {n: mean for n, mean in means.items() if not FLOORS.get(n, 0) <= mean <= CEILINGS.get(n, 1)}


def test_the_packaged_checkpoint_has_not_got_worse(planner, states):
    assert not shortfalls(planner, states)


def test_a_little_noise_on_its_weights_would_be_noticed(states, tmp_path):
    network, generator = load_checkpoint(PACKAGED).network, torch.Generator().manual_seed(0)
    with torch.no_grad():
        for matrix in (p for p in network.parameters() if p.ndim == 2):
            matrix += 0.25 * matrix.std() * torch.randn(matrix.shape, generator=generator)
    save_checkpoint(tmp_path / "noisy", network, {})
    assert shortfalls(Planner(tmp_path / "noisy", "cpu"), states)
