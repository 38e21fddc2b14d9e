"""A live keyframe set on the server, and this process's copy of it to replay."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Number
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from nextview_client.codec import as_integers
from nextview_client.culling import (
    CULL_TIMEOUT_S,
    CullOptions,
    CullReport,
    Forgotten,
    cull_request,
    read_report,
)
from nextview_client.handle import Call
from nextview_client.replay import Replayed, in_batches
from nextview_client.transport import Transport
from nextview_client.v1 import culling_pb2 as pb
from nextview_client.views import Views, feature_views

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Edit = pb.EditKeyframesRequest
_REPLAY_BATCH = 1024
_ARCHIVE_BATCH = 65_536  # ids, of at most 10 bytes each


class AsyncKeyframes(Replayed):
    """Made by `open_keyframes`. Methods take one keyframe (an id and its features), or lists of both."""

    def __init__(self, transport: Transport, opening_deadline: float, centered: bool) -> None:
        super().__init__(transport, opening_deadline)
        self._centered, self._mean, self._by_landmarks = bool(centered), b"", False
        self._features: dict[int, np.ndarray] = {}
        self._culled: set[int] = set()
        self._archived: dict[int, None] = {}  # an ordered set
        self._forgotten = pb.Forgotten()

    async def add(
        self,
        ids: int | Iterable[int],
        descriptors: ArrayLike | None = None,
        *,
        landmarks: Iterable[Any] | None = None,
        timeout_s: float | None = None,
    ) -> None:
        """Appends keyframes, each with a descriptor or with the ids of the landmarks that it sees."""
        await self._store(_Edit.ACTION_ADD, ids, descriptors, landmarks, timeout_s)

    async def update(
        self,
        ids: int | Iterable[int],
        descriptors: ArrayLike | None = None,
        *,
        landmarks: Iterable[Any] | None = None,
        timeout_s: float | None = None,
    ) -> None:
        """Replaces the features of known keyframes, alive or culled. Those no longer held are skipped."""
        await self._store(_Edit.ACTION_UPDATE, ids, descriptors, landmarks, timeout_s)

    async def remove(self, ids: int | Iterable[int], *, timeout_s: float | None = None) -> None:
        """Takes keyframes out altogether: they no longer explain others, and no longer veto a cull."""
        request = _Edit(keyframes_id=self.id, action=_Edit.ACTION_REMOVE, ids=_id_list(ids))

        def log(reply: object) -> None:
            for id in request.ids:
                self._features.pop(id, None)
                self._culled.discard(id)
                self._archived.pop(id, None)

        await self._edit(lambda: Call("EditKeyframes", request), log, self._deadline(timeout_s))

    async def unexplained(
        self,
        descriptors: ArrayLike | None = None,
        *,
        landmarks: Iterable[Any] | None = None,
        timeout_s: float | None = None,
    ) -> Any:
        """How much of a new frame the alive keyframes leave unexplained, 0 to 1. A list gives an array."""
        given: Any = descriptors if landmarks is None else landmarks
        given = list(given) if isinstance(given, Iterable) else None
        single = given is not None and (
            not given or (np.ndim(given[0]) == 0 and not isinstance(given[0], Iterable))
        )
        views = _views(descriptors, None if landmarks is None else given, single)
        request = pb.UnexplainedRequest(keyframes_id=self.id, views=views.message())
        reply = await self._read(Call("Unexplained", request), self._deadline(timeout_s))
        return reply.unexplained[0] if single else np.array(reply.unexplained[:])

    async def cull(self, *, timeout_s: float | None = None, **options: "Unpack[CullOptions]") -> CullReport:
        """Culls what the bound allows. Keyframes culled by earlier calls keep their guarantee."""
        request = cull_request(options)
        request.keyframes_id = self.id

        def log(reply: pb.CullReport) -> CullReport:
            self._culled.update(reply.culled)
            self._mean = self._mean or reply.mean
            if reply.HasField("forgotten"):
                self._forgotten.CopyFrom(reply.forgotten)
            for id in reply.dropped_ids:
                del self._features[id]
                if id in self._culled:
                    self._culled.remove(id)
                else:
                    self._archived[id] = None
            so_far = self._forgotten
            forgotten = Forgotten(so_far.culled, so_far.archived, so_far.worst_unexplained)
            return replace(read_report(reply), forgotten=forgotten)

        return await self._edit(lambda: Call("CullHistory", request), log, self._deadline(timeout_s))

    async def _store(
        self, action: Any, ids: Any, descriptors: Any, landmarks: Any, timeout_s: float | None
    ) -> None:
        id_list = _id_list(ids)
        views = _views(descriptors, landmarks, isinstance(ids, Number))
        request = _Edit(keyframes_id=self.id, action=action, ids=id_list, views=views.message())
        rows = views.rows()

        def log(reply: object) -> None:
            for id, row in zip(request.ids, rows, strict=True):
                if action == _Edit.ACTION_ADD or id in self._features:
                    self._features[id] = row
                    self._by_landmarks = landmarks is not None

        await self._edit(lambda: Call("EditKeyframes", request), log, self._deadline(timeout_s))

    def _deadline(self, timeout_s: float | None) -> float:
        return self._transport.deadline(timeout_s, CULL_TIMEOUT_S)

    def _replay_calls(self) -> list[Call]:
        opening = pb.OpenKeyframesRequest(
            keyframes_id=self.id, centered=self._centered, mean=self._mean, forgotten=self._forgotten
        )
        calls = [Call("OpenKeyframes", opening)]
        for ids in in_batches(self._archived, lambda id: 0, _ARCHIVE_BATCH):
            request = _Edit(keyframes_id=self.id, action=_Edit.ACTION_ARCHIVE, ids=ids)
            calls.append(Call("EditKeyframes", request))
        for ids in in_batches(self._features, lambda id: self._features[id].nbytes, _REPLAY_BATCH):
            rows = [self._features[id] for id in ids]
            views = feature_views(None, rows) if self._by_landmarks else feature_views(rows, None)
            request = _Edit(keyframes_id=self.id, action=_Edit.ACTION_ADD, ids=ids, views=views.message())
            request.history_ids.extend(self._culled.intersection(ids))
            calls.append(Call("EditKeyframes", request))
        return calls

    def _closing_call(self) -> Call:
        return Call("CloseKeyframes", pb.CloseKeyframesRequest(keyframes_id=self.id))


def _views(descriptors: Any, landmarks: Any, single: bool) -> Views:
    return feature_views(
        *([given] if single and given is not None else given for given in (descriptors, landmarks))
    )


def _id_list(ids: Any) -> list[int]:
    return as_integers("ids", [ids] if isinstance(ids, Number) else ids).tolist()
