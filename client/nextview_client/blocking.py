"""The blocking client: the asyncio client's coroutines, over a transport that never suspends them."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

from nextview_client.aio import DEFAULT_ADDRESS, AsyncClient
from nextview_client.handle import AnyHandle, Handle
from nextview_client.keyframes import AsyncKeyframes
from nextview_client.scene import AsyncScene
from nextview_client.transport import BlockingTransport, Tls, run_blocking

P = ParamSpec("P")
T = TypeVar("T")


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], T]:
    def run(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(method(self._inner, *args, **kwargs))

    return functools.update_wrapper(run, method)


def _opening(
    method: Callable[Concatenate[Any, P], AnyHandle], wrap: Callable[[AnyHandle], T]
) -> Callable[Concatenate[Any, P], T]:
    def run(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return wrap(run_blocking(method(self._inner, *args, **kwargs).__aenter__()))

    return functools.update_wrapper(run, method)


class _Closing:
    close: Callable[[], None]

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class Scene(_Closing):
    """Made by `open_scene`, `attach_scene` or `load_scene`, and safe to share between threads."""

    def __init__(self, inner: AsyncScene) -> None:
        self._inner, self.id = inner, inner.id

    @property
    def revision(self) -> int:
        """The newest revision that this handle has heard of."""
        return self._inner.revision

    observe = _blocking(AsyncScene.observe)
    observe_points = _blocking(AsyncScene.observe_points)
    correct_poses = _blocking(AsyncScene.correct_poses)
    remove = _blocking(AsyncScene.remove)
    observation_poses = _blocking(AsyncScene.observation_poses)
    score_candidates = _blocking(AsyncScene.score_candidates)
    evaluate_qh = _blocking(AsyncScene.evaluate_qh)
    find_target = _blocking(AsyncScene.find_target)
    propose = _blocking(AsyncScene.propose)
    plan_route = _blocking(AsyncScene.plan_route)
    surface = _blocking(AsyncScene.surface)
    cull_history = _blocking(AsyncScene.cull_history)
    accept_loss = _blocking(AsyncScene.accept_loss)
    save = _blocking(AsyncScene.save)
    close = _blocking(Handle.close)


class Keyframes(_Closing):
    """Made by `open_keyframes`. Methods take one keyframe (an id and its features), or lists of both."""

    def __init__(self, inner: AsyncKeyframes) -> None:
        self._inner, self.id = inner, inner.id

    add = _blocking(AsyncKeyframes.add)
    update = _blocking(AsyncKeyframes.update)
    remove = _blocking(AsyncKeyframes.remove)
    unexplained = _blocking(AsyncKeyframes.unexplained)
    cull = _blocking(AsyncKeyframes.cull)
    close = _blocking(Handle.close)


class _BlockingCalls(AsyncClient):
    _transport_type = BlockingTransport


class Client(_Closing):
    """One connection to a server, safe to share between threads. Make it after any fork.

    `timeout_s` is each call's deadline, retries and replays included: by default 30 s, and 600 s for culling.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        timeout_s: float | None = None,
    ) -> None:
        self._inner = _BlockingCalls(address, token=token, tls=tls, timeout_s=timeout_s)

    server_info = _blocking(AsyncClient.server_info)
    open_scene = _opening(AsyncClient.open_scene, Scene)
    attach_scene = _opening(AsyncClient.attach_scene, Scene)
    load_scene = _opening(AsyncClient.load_scene, Scene)
    open_keyframes = _opening(AsyncClient.open_keyframes, Keyframes)
    score_candidates = _blocking(AsyncClient.score_candidates)
    evaluate_qh = _blocking(AsyncClient.evaluate_qh)
    cull_history = _blocking(AsyncClient.cull_history)
    close = _blocking(AsyncClient.close)
