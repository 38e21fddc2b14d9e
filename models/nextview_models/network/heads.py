"""The heads. Neither RRI nor Q_H of a row depends on any other row."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nextview_models.mapping.lattice import DIRECTIONS
from nextview_models.network.config import Config
from nextview_models.network.layers import Attention, mlp, zeroed
from nextview_models.network.lookahead import BEST_PLAN, OUTLOOK_WIDTH, SOFT_MEAN
from nextview_models.network.set_context import SetContext
from nextview_models.network.state import SUMMARY_WIDTH, Context
from nextview_models.network.tokens import SUPPORT, TOKEN_WIDTH

WIDTH = 48
ORDINAL_THRESHOLDS = torch.linspace(0.05, 0.95, 10)
_NEGLIGIBLE = 0.002  # a head corrects a predicted share, and below this one it fades to exactly 0


class Estimate(NamedTuple):
    rri: Tensor  # (B, N)
    low: Tensor  # with `high`, an 80% interval
    high: Tensor
    ordinal: Tensor  # CORAL's score, which `RriHead.cuts` turn into one logit a threshold


def _logit(share: Tensor) -> Tensor:
    return torch.logit(share * 0.998 + 0.001)


def _unless_negligible(share: Tensor) -> Tensor:
    return (share / _NEGLIGIBLE).clamp(max=1)


class StateQuery(nn.Module):
    """Candidate-to-state attention over the target, the map's octants, the history and the budget."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.target, self.map = nn.Linear(SUMMARY_WIDTH, WIDTH), nn.Linear(4 * config.width, WIDTH)
        self.history, self.budget = nn.Linear(len(DIRECTIONS), WIDTH), nn.Linear(4, WIDTH)
        self.places = nn.Parameter(0.3 * torch.randn(1, 11, WIDTH))
        self.attention = Attention(WIDTH, 2)

    def forward(self, x: Tensor, context: Context, budget: Tensor) -> Tensor:
        singles = [self.target(context.summary), self.history(context.visited), self.budget(budget)]
        keys = torch.cat([torch.stack(singles, 1), self.map(context.octants)], 1) + self.places
        return self.attention(x, F.layer_norm(keys, (WIDTH,)))


class RriHead(nn.Module):
    """Corrects the support, which is already an estimate of RRI, and puts an interval around it."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embed = mlp(TOKEN_WIDTH, WIDTH, WIDTH)
        self.query = StateQuery(config) if config.state_attention else None
        self.out = zeroed(nn.Linear(WIDTH, 4))
        self.cuts = nn.Parameter(-2 * torch.logit(ORDINAL_THRESHOLDS))

    def forward(self, tokens: Tensor, context: Context) -> Estimate:
        x = self.embed(tokens)
        if self.query:
            x = self.query(x, context, torch.zeros_like(context.summary[:, :4]))
        shift, below, above, ordinal = self.out(F.silu(x)).unbind(-1)
        logit = _logit(tokens[..., SUPPORT]) + shift
        # A blocked or repeated view gains exactly nothing, so the interval must be able to reach 0.
        low = (1.01 * (logit - F.softplus(below + 0.5)).sigmoid() - 0.01).clamp(min=0)
        high = (logit + F.softplus(above + 0.5)).sigmoid()
        kept = _unless_negligible(tokens[..., SUPPORT])
        return Estimate(kept * logit.sigmoid(), kept * low, kept * high, 2 * logit + ordinal)


class ValueHead(nn.Module):
    """Q_H = rri + delta_H, with delta_H = discount (1 - rri) f and f in [0, 1].

    delta is exactly 0 at horizon 1 and where no further move gains, and is never centred over the table.
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embed = mlp(TOKEN_WIDTH + 2 * OUTLOOK_WIDTH + 5, WIDTH, WIDTH)
        self.query = StateQuery(config)
        self.out = zeroed(nn.Linear(WIDTH, 1))

    def forward(
        self, tokens: Tensor, context: Context, rri: Tensor, outlook: Tensor, budget: Tensor
    ) -> Tensor:
        horizon, step, discount, assumed = budget.unbind(-1)
        scaled = torch.stack(
            [horizon - 3, 2 * step.clamp(max=3) - 2, 4 * (1 - discount), 2 * assumed - 1], -1
        )
        logits = _logit(outlook)
        parts = [
            tokens,
            2 * outlook,
            logits / 2,
            rri[..., None],
            scaled[:, None].expand(-1, rri.shape[1], -1),
        ]
        x = self.query(self.embed(torch.cat(parts, -1)), context, scaled)
        further = (logits[..., SOFT_MEAN] + self.out(x)[..., 0]).sigmoid()
        further = further * _unless_negligible(outlook[..., BEST_PLAN])
        return rri + ((horizon > 1) * discount)[:, None] * (1 - rri) * further


class Heads(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.rri = RriHead(config)
        self.value = ValueHead(config) if config.max_horizon > 1 else None
        self.policy = SetContext(config, WIDTH)
