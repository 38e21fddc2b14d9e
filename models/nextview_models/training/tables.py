"""What the heads are trained on: the frozen backbone's view of short scans, with the oracle's labels."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.distance import cdist
from torch import Tensor

from nextview_models.mapping.features import Features
from nextview_models.network.backbone import Backbone
from nextview_models.network.coverage import DEFAULT_TOLERANCE
from nextview_models.network.lookahead import outlook, plan_over
from nextview_models.network.readout import visibility
from nextview_models.network.state import ERROR_ANCHORS, Context
from nextview_models.network.table import pack_rows, pack_settings, unpack
from nextview_models.network.tokens import candidate_tokens
from nextview_models.planning.shell import shell_poses
from nextview_models.simulation.oracle import true_q, true_rri
from nextview_models.simulation.scene import Scene
from nextview_models.simulation.shapes.solids import pick
from nextview_models.training.episodes import Scan, Snapshot
from nextview_models.training.labels import stack
from nextview_models.training.shards import StoredScene

MAX_HORIZON, STATES = 5, 3
_LABELLED_ROWS = 20
_EXACT_PATHS = 60_000


class Tables(NamedTuple):
    """Each has a leading (B, T): scans, and a scan's consecutive states. H runs over horizons 2 to 5."""

    summary: Tensor
    octants: Tensor
    visited: Tensor
    scatter: Tensor
    recent: Tensor
    shares: Tensor
    tokens: Tensor  # (P, TOKEN_WIDTH)
    gain: Tensor  # (K, P)
    framed: Tensor  # (K, P)
    poses: Tensor  # (P, 3, 4)
    outlook: Tensor  # (H, P, OUTLOOK_WIDTH)
    budget: Tensor  # (4,)
    family: Tensor  # (P,)
    rri: Tensor  # (P,) true
    q: Tensor  # (H, P) exact; NaN where it was not computed
    moves: Tensor  # (P,) bool: reachable, and within a step of the current pose
    current: Tensor  # () the row of the newest view

    @property
    def context(self) -> Context:
        return Context(self.summary, self.octants, self.visited, self.scatter, self.recent, self.shares)


def _reachable(rng: np.random.Generator, positions: np.ndarray) -> np.ndarray:
    """Everywhere, one side of the target, or one band of heights."""
    side = positions[:, :2] @ rng.normal(size=2) > 0
    height = np.abs(positions[:, 2] - rng.choice(positions[:, 2]))
    return pick(rng, *[np.ones(len(positions), bool)] * 2, side, height <= np.quantile(height, 0.3))


def _walk(rng: np.random.Generator, scene: Scene, near: np.ndarray) -> Iterator[Scan]:
    """The same scan after each of STATES consecutive views."""
    scan, choices, confined = Scan(rng, scene), pick(rng, 40, 40, 4, 1), rng.random() < 0.5
    for count in range(pick(rng, *[1] * 14, 0, 2, 2, 3, 5, int(rng.integers(6, 19)))):
        scan.observe(scan.next_row(choices, local=False) if count else scan.current)
    yield scan
    for _ in range(STATES - 1):
        moves = np.flatnonzero(near[scan.current] & (np.arange(len(near)) != scan.current))
        scan.observe(
            scan.best_of(moves, choices) if confined and len(moves) else scan.next_row(choices, local=False)
        )
        yield scan


def _exact_q(rng: np.random.Generator, state: Snapshot, near: np.ndarray, discount: float) -> np.ndarray:
    """Rows within a step come first, as they are the ones that compete."""
    squared, labels = state.scene.squared, np.full((MAX_HORIZON - 1, len(near)), np.nan, np.float32)
    rows = np.argsort(rng.random(len(near)) - near[state.current])[:_LABELLED_ROWS]
    paths = np.ones(len(near))
    for horizon in range(2, MAX_HORIZON + 1):
        paths = near @ paths
        if paths[rows].sum() <= _EXACT_PATHS:
            reach = np.concatenate([near[rows], near])
            labels[horizon - 2, rows] = true_q(state.now, squared[rows], squared, reach, horizon, discount)
    return labels


@torch.no_grad()
def tabulate(rng: np.random.Generator, backbone: Backbone, scene: Scene) -> Tables:
    """One scan, with no leading B, on the CPU."""
    device, positions = next(backbone.parameters()).device, scene.poses[:, :3, 3]
    # Steps are drawn in units of about 0.7 of the poses' usual distance from the target.
    unit_m = 0.7 * np.median(np.linalg.norm(positions - scene.samples.mean(0), axis=1))
    step_m = unit_m * pick(rng, *rng.uniform(0.7, 1.3, 4), rng.uniform(0.3, 2.5), np.inf)
    # A robot that names no reachable poses still has its own. So the head also meets plans that are made on
    # the default shell and judged on the scene's poses, and learns not to lean on any one pose of the shell.
    discount, assumed = pick(rng, 1.0, 1.0, 1.0, rng.uniform(0.3, 1)), rng.random() < 0.45
    reachable = np.ones(len(positions), bool) if assumed else _reachable(rng, positions)
    near = (cdist(positions, positions) <= step_m) & reachable
    states, lines = [], []
    for scan in _walk(rng, scene, near):
        lattice, current = scan.map.lattice, scene.poses[scan.current]
        settings = pack_settings(lattice, scene.camera, current, 1, step_m, discount, assumed)
        states.append(scan.snapshot())
        further, usable = states[-1].rows, reachable
        if assumed:
            shell, usable = shell_poses(scan.map, lattice.poses(current)[:, 3], step_m / lattice.unit_m)
            further = pack_rows(scan.map, scene.camera, shell)
        lines.append((np.r_[settings, states[-1].rows.ravel()], np.r_[settings, further.ravel()], usable))
    candidates, later, can_use = (tensor.to(device) for tensor in stack(lines))
    table = unpack(candidates)
    features = Features(*(t.to(device) for t in stack([s.features for s in states])))
    state = backbone(features, torch.full((STATES,), DEFAULT_TOLERANCE, device=device))
    sight = visibility(state.anchors.first(ERROR_ANCHORS), state.surroundings, table)
    plans = plan_over(state, unpack(later), can_use, MAX_HORIZON - 1)
    ahead = torch.stack([outlook(sight.gain, table, each) for each in plans], 1)
    labels = [
        (
            scene.family,
            true_rri(s.now, scene.squared),
            _exact_q(rng, s, near, discount),
            near[s.current],
            np.array(s.current),
        )
        for s in states
    ]
    seen = [candidate_tokens(state, table, sight), sight.gain.half(), sight.framed.half(), table.poses, ahead]
    return Tables(*(t.cpu().clone() for t in (*state.context, *seen, table.budget)), *stack(labels))


def tabulate_scenes(
    backbone: Backbone, scenes: Sequence[StoredScene], numbers: Iterable[int], seed: int
) -> Tables:
    """Scan i is of the i-th scene from the end: a growing dataset's newest are the least trained on."""
    scans = [
        tabulate(np.random.default_rng([seed, 1, i]), backbone, scenes[-1 - i % len(scenes)].load())
        for i in numbers
    ]
    return Tables(*map(torch.stack, zip(*scans, strict=True)))
