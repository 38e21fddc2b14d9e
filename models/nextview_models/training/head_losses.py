"""The heads' loss: absolute, ranking and smoothness terms for RRI; exact and Double-Q targets for Q_H."""

import copy

import torch
from torch import Tensor, nn

from nextview_models.network.heads import ORDINAL_THRESHOLDS, Heads, ValueHead
from nextview_models.network.set_context import TEMPERATURE, Relations, relate
from nextview_models.network.state import Context
from nextview_models.training import losses
from nextview_models.training.tables import MAX_HORIZON, Tables

SET_ROWS = 40
# Left out on each side of the 80% interval. Over 0.1, as a gain of exactly 0 never falls below it.
_TAIL = 0.12
_WEIGHTS = {
    "regression": 10.0,
    "coral": 0.2,
    "pairwise": 0.3,
    "listwise": 0.3,
    "smoothness": 0.2,
    "interval": 2.0,
    "policy": 0.5,
    "exact": 20.0,
    "exact_listwise": 0.5,
    "double_q": 3.0,
}


def flattened(tables: Tables) -> Tables:
    return Tables(*(t.flatten(0, 1) for t in tables))


def relations_of(flat: Tables, rows: int) -> Relations:
    gain, framed = flat.gain[..., :rows].float(), flat.framed[..., :rows].float()
    return relate(flat.poses[:, :rows], gain, framed, flat.family[:, :rows])


def all_horizons(head: ValueHead, flat: Tables, rri: Tensor) -> Tensor:
    """(B, 5, P): Q_1 to Q_5."""
    count = MAX_HORIZON - 1

    def spread(tensor: Tensor) -> Tensor:
        return tensor.repeat_interleave(count, 0)

    horizon = torch.arange(2, MAX_HORIZON + 1, device=rri.device).repeat(len(rri))
    budget = torch.cat([horizon[:, None], spread(flat.budget[:, 1:])], 1)
    q = head(
        spread(flat.tokens),
        Context(*map(spread, flat.context)),
        spread(rri),
        flat.outlook.flatten(0, 1),
        budget,
    )
    return torch.cat([rri[:, None], q.unflatten(0, (-1, count))], 1)


def double_q_target(
    reward: Tensor, discount: Tensor, online: Tensor, lagged: Tensor, moves: Tensor
) -> Tensor:
    """r + discount (1 - r) Q_lagged(s', a*), where a* is the online head's best move among `moves`.

    `online`, `lagged` and `moves` are (..., P) at the next state. With no move, the target is r.
    """
    best = torch.where(moves, online, -torch.inf).argmax(-1, keepdim=True)
    further = torch.where(moves.any(-1), lagged.gather(-1, best)[..., 0], 0)
    return reward + discount * (1 - reward) * further


class HeadLoss(nn.Module):
    def __init__(self, heads: Heads) -> None:
        super().__init__()
        self.heads, self.lagged = heads, copy.deepcopy(heads.value)
        if self.lagged:
            self.lagged.requires_grad_(False)

    def forward(self, tables: Tables, valid: Tensor) -> dict[str, Tensor]:
        """`valid` (B T, SET_ROWS) thins each table's first rows, so that set context meets every count."""
        flat = flattened(tables)
        estimate, true = self.heads.rri(flat.tokens, flat.context), flat.rri
        every, relations = torch.ones_like(true, dtype=torch.bool), relations_of(flat, SET_ROWS)
        some, some_true = estimate.rri[:, :SET_ROWS], true[:, :SET_ROWS]
        twist_norm = torch.linalg.vector_norm(relations.pose[..., :6], dim=-1)
        policy = self.heads.policy(flat.tokens[:, :SET_ROWS], some.detach(), valid, relations)
        ordinal = estimate.ordinal[..., None] + self.heads.rri.cuts
        terms = {
            "regression": losses.regression(estimate.rri, true, every),
            "coral": losses.coral(ordinal, true, ORDINAL_THRESHOLDS.to(true.device), every),
            "pairwise": losses.pairwise(some, some_true, valid),
            "listwise": losses.listwise(estimate.rri, true, every),
            "smoothness": losses.smoothness(some, twist_norm, relations.overlap[..., :2].amin(-1), valid),
            "interval": losses.pinball(estimate.low, true, _TAIL, every)
            + losses.pinball(estimate.high, true, 1 - _TAIL, every),
            "policy": losses.listwise(policy * TEMPERATURE, some_true, valid, TEMPERATURE),
        }
        if self.heads.value and self.lagged:
            terms |= self._value_terms(self.heads.value, self.lagged, tables, estimate.rri.detach())
        return terms | {"loss": losses.weighted_sum(terms, _WEIGHTS)}

    def _value_terms(
        self, head: ValueHead, lagged_head: ValueHead, tables: Tables, rri: Tensor
    ) -> dict[str, Tensor]:
        flat = flattened(tables)
        q = all_horizons(head, flat, rri)
        guess, exact = q[:, 1:].flatten(0, 1), flat.q.flatten(0, 1)
        with torch.no_grad():
            for slow, fast in zip(lagged_head.parameters(), head.parameters(), strict=True):
                slow.lerp_(fast, 0.02)
            lagged = all_horizons(lagged_head, flat, rri).unflatten(0, tables.rri.shape[:2])
        q = q.unflatten(0, tables.rri.shape[:2])
        # The move from each state is the next state's current row.
        taken = tables.current[:, 1:, None, None].expand(-1, -1, MAX_HORIZON - 1, 1)
        reward, discount = tables.rri[:, :-1].gather(2, taken[:, :, 0]), tables.budget[:, 1:, 2:3]
        target = double_q_target(
            reward, discount, q[:, 1:, :-1].detach(), lagged[:, 1:, :-1], tables.moves[:, 1:, None]
        )
        too_dear = tables.q[:, :-1].isnan().all(-1)
        return {
            "exact": losses.regression(guess, exact, exact.isfinite()),
            "exact_listwise": losses.listwise(guess, exact, exact.isfinite(), 0.04),
            "double_q": losses.regression(q[:, :-1, 1:].gather(3, taken)[..., 0], target, too_dear),
        }
