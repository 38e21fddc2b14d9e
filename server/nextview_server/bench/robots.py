"""Robots that cost their own machine little: each has a connection, a scene and ready-made requests."""

import itertools
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field

import grpc

from nextview_client import Client, Tls
from nextview_client.errors import from_status
from nextview_client.scoring import qh_request
from nextview_client.transport import DEFAULT_TIMEOUT_S, ROUTING_HEADER
from nextview_server.bench import ball

_FIRST_FRAMES, _TABLES = 3, 4
_CHANNEL_OPTIONS = (
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", -1),
)


@dataclass(frozen=True)
class Endpoint:
    address: str
    token: str | None = field(default=None, repr=False)
    tls: Tls | None = None

    def client(self) -> Client:
        return Client(self.address, token=self.token, tls=self.tls)

    def channel(self) -> grpc.Channel:
        if self.tls:
            return grpc.secure_channel(self.address, self.tls.credentials(), _CHANNEL_OPTIONS)
        return grpc.insecure_channel(self.address, _CHANNEL_OPTIONS)


@dataclass(frozen=True)
class Work:
    """What a robot does in one turn."""

    candidates: int
    horizon: int = 1  # 1 calls ScoreCandidates, and more calls EvaluateQH
    observe: bool = False  # send a new frame first


def enlist(stack: ExitStack, endpoint: Endpoint, work: Work, seed: int = 0) -> Callable[[], bytes]:
    """A robot's turn, which returns the reply unparsed. Its scene is closed with `stack`."""
    scene = stack.enter_context(stack.enter_context(endpoint.client()).open_scene())
    frames = itertools.cycle(ball.frames(16 if work.observe else _FIRST_FRAMES, seed=seed))

    def observe() -> None:
        frame = next(frames)
        scene.observe(frame.depth, frame.world_from_camera, frame.camera)

    for _ in range(_FIRST_FRAMES):
        observe()
    method = "ScoreCandidates" if work.horizon == 1 else "EvaluateQH"
    rpc = stack.enter_context(endpoint.channel()).unary_unary(f"/nextview.v1.NextView/{method}")
    requests = itertools.cycle([_request(scene.id, work, table) for table in range(1, _TABLES + 1)])
    headers = [(ROUTING_HEADER, scene.id)]
    if endpoint.token:
        headers.append(("authorization", f"Bearer {endpoint.token.strip()}"))

    def turn() -> bytes:
        if work.observe:
            observe()
        try:
            return rpc(next(requests), timeout=DEFAULT_TIMEOUT_S, metadata=headers)
        except grpc.RpcError as failure:
            raise from_status(failure.code().name, failure.details() or "") from None

    return turn


def _request(scene_id: str, work: Work, seed: int) -> bytes:
    request = qh_request(ball.TARGET, ball.table(work.candidates, seed), None, work.horizon, 1.0, {})
    request.candidates.scene_id = scene_id
    return (request.candidates if work.horizon == 1 else request).SerializeToString()
