"""Planning over predicted gains: what the moves after a candidate could still remove.

A plan is a path through the R reachable poses, kept as the discounted share of each anchor's error that it
removes. Different views combine as independent chances, and a view that a plan already holds adds nothing.
Plans are built backward, once a state. A candidate then needs one product with them.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from nextview_models.network.readout import visibility
from nextview_models.network.state import ERROR_ANCHORS, State
from nextview_models.network.table import ASSUMED, DISCOUNT, FARTHEST, STEP, Table

BRANCHES = 2
MOST_MOVES = 4  # after the candidate's own
# The columns of an outlook: the best plan, two softer maxima, the mean plan, and how many moves there are.
BEST_PLAN, SHARP_MEAN, SOFT_MEAN, MEAN_PLAN, MOVES, OUTLOOK_WIDTH = range(6)
SHORTEST_ASSUMED_STEP = 0.05  # of the distance from the target. A shorter move would hardly change the view
_SHARPNESS = 30, 8
_MANY_MOVES = 8
_SAME_PLACE, _SAME_AIM_COSINE = 0.03, 0.999


class Plans(NamedTuple):
    removed: Tensor  # (B, BRANCHES R, K) the plans that start at each reachable pose, branch by branch
    path: Tensor  # (B, BRANCHES R, MOST_MOVES) the poses of each; a short one repeats its last
    start: Tensor  # (B, R, 3) the poses' centres; far away for a pose that cannot be used
    aim: Tensor  # (B, R, 3) their optical axes


def plan_over(state: State, reachable: Table, usable: Tensor, moves: int) -> list[Plans]:
    """Plans of 1 to `moves` views, through those reachable poses that are `usable` (B, R).

    Each pose keeps the best plan, and the best given that one: a candidate that already sees what the
    first sees can then take the second.
    """
    start = torch.where(usable[..., None], reachable.poses[..., 3], 1e6 * FARTHEST)
    gain = visibility(state.anchors.first(ERROR_ANCHORS), state.surroundings, reachable).gain
    first = gain.transpose(1, 2).contiguous()
    own = torch.arange(start.shape[1], device=start.device)[None, :, None].expand(len(start), -1, 1)
    alone = first.repeat(1, BRANCHES, 1), own.repeat(1, BRANCHES, MOST_MOVES)
    levels = [Plans(*alone, start, reachable.poses[..., 2])]
    allowed, same = _moves(start, levels[0].aim, levels[0], reachable.budget)
    for _ in range(moves - 1):
        levels.append(
            _extended(levels[-1], first, own, allowed, same, reachable.budget[:, DISCOUNT, None, None])
        )
    return levels


def outlook(gain: Tensor, table: Table, plans: Plans) -> Tensor:
    """(B, N, OUTLOOK_WIDTH), in [0, 1]: the share of what each candidate leaves that further moves remove."""
    first = gain.transpose(1, 2)
    allowed, same = _moves(table.poses[..., 3], table.poses[..., 2], plans, table.budget)
    left = 1 - first
    added = torch.where(_holds(same, plans), _beyond(first, plans), left @ plans.removed.transpose(1, 2))
    worth = added.unflatten(2, (BRANCHES, -1)).amax(2) / (left.sum(2, keepdim=True) + 1e-6)
    count = allowed.sum(2)
    weights = [(worth * sharpness).exp() * allowed for sharpness in _SHARPNESS]
    means = [(weight * worth).sum(2) / (weight.sum(2) + 1e-9) for weight in (*weights, allowed)]
    return torch.stack([(worth * allowed).amax(2), *means, count / (count + _MANY_MOVES)], -1)


def _extended(
    tails: Plans, first: Tensor, own: Tensor, allowed: Tensor, same: Tensor, discount: Tensor
) -> Plans:
    """Plans that are one view longer: each pose's own gain, `first` (B, R, K), and then one of `tails`."""
    holds, allowed = _holds(same, tails), allowed.repeat(1, 1, BRANCHES)
    left, if_held, removed, paths = 1 - first, _beyond(first, tails), [], []
    for _ in range(BRANCHES):
        worth = torch.where(holds, if_held, left @ tails.removed.transpose(1, 2))
        # The 1 makes any allowed move win over none. Staying in place is always allowed.
        chosen = (worth + 1).mul_(allowed).max(2, keepdim=True).indices
        tail = tails.removed.gather(1, chosen.expand_as(first))
        added = torch.where(holds.gather(2, chosen), (tail - first).clamp(min=0), (1 - first) * tail)
        removed.append(torch.addcmul(first, discount, added))
        paths.append(torch.cat([own, tails.path.gather(1, chosen.expand(-1, -1, MOST_MOVES - 1))], 2))
        left, if_held = left * (1 - tail), if_held * 0
    return tails._replace(removed=torch.cat(removed, 1), path=torch.cat(paths, 1))


def _moves(origins: Tensor, aims: Tensor, plans: Plans, budget: Tensor) -> tuple[Tensor, Tensor]:
    """(B, N, R): 1 where a move is within the step limit; and whether it ends on the same view.

    Assumed poses only stand for those of the robot, so the nearest of them is always within a step.
    """
    lengths = torch.cdist(origins, plans.start, compute_mode="donot_use_mm_for_euclid_dist")
    shortest = SHORTEST_ASSUMED_STEP * torch.linalg.vector_norm(origins, dim=2, keepdim=True)
    nearest = (
        lengths.amin(2, keepdim=True).maximum(shortest).clamp(max=FARTHEST) * budget[:, ASSUMED, None, None]
    )
    allowed = lengths <= torch.maximum(budget[:, STEP, None, None], nearest) * (1 + 1e-6)
    return allowed.float(), (lengths < _SAME_PLACE) & (aims @ plans.aim.transpose(1, 2) > _SAME_AIM_COSINE)


def _holds(same: Tensor, plans: Plans) -> Tensor:
    """(B, N, BRANCHES R) bool: whether each plan already holds each view."""
    views = same.transpose(1, 2).contiguous()
    batch = torch.arange(len(same), device=same.device)[:, None, None]
    return views[batch, plans.path].amax(2).transpose(1, 2)


def _beyond(first: Tensor, plans: Plans) -> Tensor:
    """(B, N, BRANCHES R): what a plan that holds a view removes beyond that view, summed over the anchors."""
    return (plans.removed.sum(2)[:, None] - first.sum(2, keepdim=True)).clamp(min=0)
