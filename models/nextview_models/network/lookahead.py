"""Planning over predicted gains: what the moves after a candidate could still remove.

A plan is a path through the reachable poses, kept as the discounted share of each anchor's error that it
removes, with views combined as independent chances. Plans are built backward, once a state. A candidate
then needs one product with them.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from nextview_models.network.anchors import Anchors
from nextview_models.network.readout import look
from nextview_models.network.table import FARTHEST, Table

BRANCHES = 2
OUTLOOK_WIDTH = 5


class Plans(NamedTuple):
    removed: Tensor  # (B, BRANCHES, R, K) the plans that start at each reachable pose
    start: Tensor  # (B, R, 3) those poses' centres; far away for a pose that cannot be used


def _within_step(origins: Tensor, ends: Tensor, budget: Tensor) -> Tensor:
    """(B, N, R): 1 where a move is within the step limit, and 0 where it is not."""
    lengths = torch.cdist(origins, ends, compute_mode="donot_use_mm_for_euclid_dist")
    return (lengths <= budget[:, 1, None, None] * (1 + 1e-6)).float()


def plan_over(anchors: Anchors, reachable: Table, usable: Tensor, moves: int) -> list[Plans]:
    """Plans of 1 to `moves` views, through those reachable poses that are `usable` (B, R).

    Each pose keeps the best plan, and the best given that one: a candidate that already sees what the
    first sees can then take the second.
    """
    start = torch.where(usable[..., None], reachable.poses[..., 3], 1e6 * FARTHEST)
    first = look(anchors, reachable.poses, reachable.frustum).gain.transpose(1, 2).contiguous()
    allowed = _within_step(start, start, reachable.budget)[:, :, None]
    after, discount = 1 - first, reachable.budget[:, 2, None, None]
    levels = [first[:, None]]
    for _ in range(moves - 1):
        tails, left, branches = levels[-1].flatten(1, 2), after, []
        for _ in range(BRANCHES):
            worth = (left @ tails.transpose(1, 2) + 1).unflatten(2, (-1, start.shape[1])) * allowed
            tail = tails.gather(1, worth.flatten(2).max(2, keepdim=True).indices.expand_as(first))
            branches.append(torch.addcmul(first, discount * after, tail))
            left = left * (1 - tail)
        levels.append(torch.stack(branches, 1))
    return [Plans(removed.expand(-1, BRANCHES, -1, -1), start) for removed in levels]


def outlook(gain: Tensor, position: Tensor, plans: Plans, budget: Tensor) -> Tensor:
    """(B, N, OUTLOOK_WIDTH), in [0, 1]: the share of what each candidate leaves that further moves remove.

    The columns are the best plan, two softer maxima, the mean plan, and the number of moves (0 for none).
    """
    left = 1 - gain.transpose(1, 2)
    left = left / (left.sum(2, keepdim=True) + 1e-6)
    worth = (left @ plans.removed.flatten(1, 2).transpose(1, 2)).unflatten(2, (BRANCHES, -1)).amax(2)
    allowed = _within_step(position, plans.start, budget)
    count = allowed.sum(2)
    weights = [(worth * sharpness).exp() * allowed for sharpness in (30, 8)]
    means = [(weight * worth).sum(2) / (weight.sum(2) + 1e-9) for weight in (*weights, allowed)]
    return torch.stack([(worth * allowed).amax(2), *means, count / (count + 8)], -1)
