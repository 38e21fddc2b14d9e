"""Keyframe culling with a bound on what is lost.

Views are jointly Gaussian with a unit-diagonal similarity K as their covariance. A view may go only
while it, and every view culled before it, keeps a variance of at most `tau` given the views still alive.

One call, with views built by `Matrix(values, metric)`, `Descriptors.of(array)` or `Landmarks.of(lists)`:

    report = cull(Descriptors.of(x), CullOptions(tau=0.3), ids=ids, history=culled_before, centered=False)

Many calls, with descriptors or landmarks:

    keyframes = LiveKeyframes(centered=False)
    keyframes.add(ids, views); keyframes.update(ids, views); keyframes.remove(ids)
    keyframes.unexplained(views)
    report = keyframes.cull(CullOptions(tau=0.3))

A live state is fully described by its views in the order of `add` (as last updated, less those removed),
which of them are culled or archived, and `keyframes.mean` and `keyframes.forgotten`, which only a cull
changes. So whoever wants to rebuild one keeps a table by id, never a log, takes each report's `dropped` out
of it, and replays it in as many pieces as they like:

    keyframes = LiveKeyframes(centered, mean, forgotten)
    keyframes.add_archived(ids); keyframes.add(ids, views, history=those_of_them_culled)

Ids are any int64. Bad input raises `InvalidInput` and changes nothing. Long work releases the GIL, polls
`cancelled()`, and raises `Cancelled` when that is true, which also changes nothing.

Shapes: n views, A of them alive, d descriptor dimensions.
"""

from nextview_models.culling.cancellation import Cancelled
from nextview_models.culling.features import Descriptors, Features, Landmarks
from nextview_models.culling.forgetting import Forgotten
from nextview_models.culling.limits import MAX_FEATURE_VALUES, MAX_TOTAL_LOSS_VIEWS, MAX_VIEWS
from nextview_models.culling.live import LiveKeyframes
from nextview_models.culling.matrix import METRICS, Matrix
from nextview_models.culling.one_shot import cull, kept_against_tau
from nextview_models.culling.options import KERNEL_OBJECTIVES, OBJECTIVES, CullOptions
from nextview_models.culling.report import CullReport, Stop
from nextview_models.culling.warm_up import warm_up

__all__ = [
    "KERNEL_OBJECTIVES",
    "MAX_FEATURE_VALUES",
    "MAX_TOTAL_LOSS_VIEWS",
    "MAX_VIEWS",
    "METRICS",
    "OBJECTIVES",
    "Cancelled",
    "CullOptions",
    "CullReport",
    "Descriptors",
    "Features",
    "Forgotten",
    "Landmarks",
    "LiveKeyframes",
    "Matrix",
    "Stop",
    "cull",
    "kept_against_tau",
    "warm_up",
]
