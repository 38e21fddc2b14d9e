"""The client of nextview, which ranks a robot's next camera views and culls its keyframes.

Metres and radians. Poses are 4x4 world-from-camera with OpenCV axes; `conventions` converts others.
"""

from nextview_client import conventions
from nextview_client.aio import AsyncClient, ServerInfo
from nextview_client.blocking import Client, Keyframes, Scene
from nextview_client.culling import CullReport, Forgotten, Stop
from nextview_client.errors import (
    DeadlineExceeded,
    InvalidRequest,
    NextviewError,
    NotFound,
    Overloaded,
    Unauthenticated,
    Unavailable,
)
from nextview_client.inputs import DepthFrame, PointCloud, Target
from nextview_client.intrinsics import Intrinsics
from nextview_client.keyframes import AsyncKeyframes
from nextview_client.proposals import propose_candidates
from nextview_client.routes import Route, RouteEnd
from nextview_client.scene import AsyncScene, Observed
from nextview_client.scoring import Channels, Hindrance, Reason, Scores, Status
from nextview_client.surface import Surface
from nextview_client.transport import Tls

__all__ = [
    "AsyncClient",
    "AsyncKeyframes",
    "AsyncScene",
    "Channels",
    "Client",
    "CullReport",
    "DeadlineExceeded",
    "DepthFrame",
    "Forgotten",
    "Hindrance",
    "Intrinsics",
    "InvalidRequest",
    "Keyframes",
    "NextviewError",
    "NotFound",
    "Observed",
    "Overloaded",
    "PointCloud",
    "Reason",
    "Route",
    "RouteEnd",
    "Scene",
    "Scores",
    "ServerInfo",
    "Status",
    "Stop",
    "Surface",
    "Target",
    "Tls",
    "Unauthenticated",
    "Unavailable",
    "conventions",
    "propose_candidates",
]
