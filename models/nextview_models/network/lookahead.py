"""Planning over predicted gains: what the moves after a candidate could still remove.

A plan is a path through the reachable poses, kept as the discounted share of each anchor's error that it
removes. Plans are built backward, once a state. A candidate then needs one product with them.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from nextview_models.network.anchors import Anchors
from nextview_models.network.readout import look
from nextview_models.network.table import FARTHEST, Table

# A gain is cut into layers, and views combine as independent chances within each. One layer would count
# a repeated view twice; very many would make two different half-chances worth no more than one.
LAYERS = 2
BRANCHES = 3
OUTLOOK_WIDTH = 5


class Plans(NamedTuple):
    removed: Tensor  # (B, BRANCHES, R, K * LAYERS) the plans that start at each reachable pose
    start: Tensor  # (B, R, 3) those poses' centres; far away for a pose that cannot be used


def _layered(gain: Tensor) -> Tensor:
    """(B, N, K * LAYERS) from (B, K, N)."""
    return torch.cat([(LAYERS * gain - layer).clamp(0, 1) for layer in range(LAYERS)], 1).transpose(1, 2)


def _barred(origins: Tensor, ends: Tensor, step: Tensor) -> Tensor:
    """(B, N, R): 0 where a move is within the step limit, and very negative where it is not."""
    lengths = torch.cdist(origins, ends, compute_mode="donot_use_mm_for_euclid_dist")
    return (lengths > step[:, None, None] * (1 + 1e-6)) * -1e9


def plan_over(anchors: Anchors, reachable: Table, usable: Tensor, moves: int) -> list[Plans]:
    """Plans of 1 to `moves` views, through those reachable poses that are `usable` (B, R).

    Each pose keeps a few plans, each the best given the ones before it. A candidate that already sees
    what one of them sees can then take another.
    """
    budget, start = reachable.budget, torch.where(usable[..., None], reachable.poses[..., 3], 1e6 * FARTHEST)
    first = _layered(look(anchors, reachable.poses, reachable.frustum).gain).contiguous()
    barred = _barred(start, start, budget[:, 1])[:, :, None]
    after, discount = 1 - first, budget[:, 2, None, None]
    levels = [first[:, None]]
    for _ in range(moves - 1):
        tails, left, branches = levels[-1].flatten(1, 2), after, []
        for _ in range(BRANCHES):
            worth = (left @ tails.transpose(1, 2)).unflatten(2, (-1, start.shape[1])) + barred
            tail = tails.gather(1, worth.flatten(2).argmax(2, keepdim=True).expand_as(first))
            branches.append(torch.addcmul(first, discount * after, tail))
            left = left * (1 - tail)
        levels.append(torch.stack(branches, 1))
    return [Plans(removed.expand(-1, BRANCHES, -1, -1), start) for removed in levels]


def outlook(gain: Tensor, position: Tensor, plans: Plans, budget: Tensor) -> Tensor:
    """(B, N, OUTLOOK_WIDTH), in [0, 1]: the share of what each candidate leaves that further moves remove.

    The columns are the best plan, two softer maxima, the mean plan, and how many moves there are (0 for none).
    """
    left = 1 - _layered(gain)
    worth = (left @ plans.removed.flatten(1, 2).transpose(1, 2)).unflatten(2, (BRANCHES, -1)).amax(2)
    worth = worth / (left.sum(2, keepdim=True) + 1e-6)
    barred = _barred(position, plans.start, budget[:, 1])
    allowed, masked = barred == 0, worth + barred
    count = allowed.sum(2)
    softer = [((masked * sharpness).softmax(2) * worth).sum(2) for sharpness in (30, 8)]
    columns = [
        masked.amax(2).clamp(min=0),
        *softer,
        (worth * allowed).sum(2) / count.clamp(min=1),
        count / (count + 8),
    ]
    return torch.stack(columns, -1) * (count > 0)[..., None]
