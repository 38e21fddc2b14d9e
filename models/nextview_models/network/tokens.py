"""Each candidate as one vector: support, frustum, directional novelty, history and pose."""

import torch
from torch import Tensor
from torch.nn import functional as F

from nextview_models.geometry.target_current import descriptor_columns
from nextview_models.network.anchors import EMBEDDING
from nextview_models.network.readout import Visibility
from nextview_models.network.state import CENTROID, ERROR_ANCHORS, LOG_ERROR, VISITED, State
from nextview_models.network.table import Table

# The first columns have names. Each is a share in [0, 1].
SUPPORT, FRAMED, NOVELTY, UNBLOCKED, NAMED_COLUMNS = range(5)
_REPEAT_REACHES = 0.02, 0.15, 0.6  # nearness to an earlier view is given at each of these scales
# Ten scalars, the anchors' embedding, the pose columns with their availability, a direction, and the state.
TOKEN_WIDTH = 10 + EMBEDDING + 24 + 3 + 2


def candidate_tokens(state: State, table: Table, seen: Visibility) -> Tensor:
    """(B, N, TOKEN_WIDTH), from what is `seen` of the error's anchors. Columns are scaled to about 1."""
    context, position = state.context, table.poses[..., 3]
    support = seen.gain.mean(1)
    direction = F.normalize(position - context.summary[:, None, CENTROID], dim=-1)
    novelty = 1 - (direction @ context.scatter * direction).sum(-1)
    # A view from where one was already taken adds nothing, however much the anchors expect from that side.
    view = torch.cat([position, table.poses[..., 2]], -1)
    repeat = torch.cdist(view, context.recent, compute_mode="donot_use_mm_for_euclid_dist").amin(-1)
    scalars = [
        support,
        seen.framed.mean(1),
        novelty,
        seen.unblocked.mean(1),
        4 * (support - (seen.gain * seen.gain).mean(1)),
        torch.log(support + 0.01) / 2,
        torch.linalg.vector_norm(position - table.current[:, None], dim=-1).tanh(),
        *(3 * torch.exp(repeat / -reach) for reach in _REPEAT_REACHES),
    ]
    frame = table.lattice_from_frame
    columns, available = descriptor_columns(
        position @ frame, table.poses[..., 2] @ frame, table.extents, 1e-6
    )
    whole = torch.stack([context.summary[:, LOG_ERROR] / 3 + 2, 4 * context.summary[:, VISITED] - 1], -1)
    parts = [
        torch.stack(scalars, -1),
        seen.gain.transpose(1, 2) @ (state.anchors.embedding[:, :ERROR_ANCHORS] / ERROR_ANCHORS),
        columns.clamp(-4, 4),
        available,
        direction,
        whole[:, None].expand(-1, position.shape[1], -1),
    ]
    return torch.cat(parts, -1)
