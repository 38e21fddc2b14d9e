"""Calls on a scene that never get an answer from less than this handle has known.

Every reply brings the changes to the scene's ledger. When the server has lost the scene, the handle sends its
copy of the ledger and its own readings, and waits for the other writers'. docs/replay.md has the rules.
"""

import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from nextview_client.errors import NotFound
from nextview_client.handle import Call, Handle, end_of_waiting
from nextview_client.ledger import LedgerCopy
from nextview_client.replay import in_batches
from nextview_client.transport import Transport
from nextview_client.v1 import planning_pb2 as pb

T = TypeVar("T")

_REPLAY_BATCH = 4  # readings. Few, so that a short deadline or a slow link still makes headway


@dataclass
class _OpenEdit:
    """An edit that has been sent, and whose fate this handle does not yet know."""

    number: int
    met_loss: bool = False  # a server that has since lost the scene may have applied it


class SceneHandle(Handle):
    def __init__(
        self, transport: Transport, opening_deadline: float, world: pb.World, attach_to: str | None = None
    ) -> None:
        super().__init__(transport, opening_deadline, attach_to)
        self._world, self._attached, self._ledger = world, attach_to is not None, LedgerCopy()
        self._handle_id, self._edits = _new_handle_id(), 0
        self._open_edit: _OpenEdit | None = None
        self._edit_raised = False

    @property
    def revision(self) -> int:
        """The newest revision that this handle has heard of."""
        return self._ledger.revision

    async def accept_loss(self, *, timeout_s: float | None = None) -> tuple[int, ...]:
        """Goes on without the observations that the server has lost and nobody has sent again.

        Returns their ids. It holds for every handle of the scene, until their writer comes back with them.
        """
        deadline = self._transport.deadline(timeout_s)

        async def accept() -> tuple[int, ...]:
            with suppress(NotFound):
                await self._abandon_raised_edit(deadline)
            return tuple((await self._restore(deadline, accept_loss=True)).lost_ids)

        return await self._in_turn(accept, deadline)

    async def _open(self, deadline: float) -> None:
        handle = pb.Handle(id=self._handle_id)
        if self._attached:
            call = Call("DescribeScene", pb.DescribeSceneRequest(scene_id=self.id, handle=handle))
            state = await self._patiently(lambda: self._call(call, deadline), deadline)
            self._world.CopyFrom(state.world)
        else:
            call = Call("OpenScene", pb.OpenSceneRequest(scene_id=self.id, world=self._world, handle=handle))
            state = await self._call(call, deadline)
        self._ledger.adopt(state.ledger)

    def _closing_call(self) -> Call | None:
        return None if self._attached else Call("CloseScene", pb.CloseSceneRequest(scene_id=self.id))

    async def _read(self, call: Call, deadline: float) -> Any:
        """The request has a `handle`, and the reply a `ledger`."""
        if not self._edit_raised:
            with suppress(NotFound):
                return await self._send(call, deadline)

        async def read() -> Any:
            await self._catch_up(deadline)
            return await self._send(call, deadline)

        return await self._in_turn(lambda: self._patiently(read, deadline), deadline)

    async def _edit(
        self, make_call: Callable[[], Call], deadline: float, reading: pb.Reading | None = None
    ) -> Any:
        """`make_call` runs while no other edit can. `reading` is what the edit adds to the scene."""

        async def edit() -> Any:
            await self._patiently(lambda: self._catch_up(deadline), deadline)
            call = make_call()
            self._edits += 1
            self._open_edit = _OpenEdit(self._edits)
            if reading is not None:
                self._ledger.hold(reading)
            try:
                reply = await self._patiently(lambda: send(call), deadline)
            except BaseException:
                self._edit_raised = True
                raise
            self._open_edit = None
            self._ledger.settle(certain=True)
            return reply

        async def send(call: Call) -> Any:
            await self._catch_up(deadline)
            return await self._send(call, deadline, self._edits)

        return await self._in_turn(edit, deadline)

    async def _patiently(self, attempt: Callable[[], Awaitable[T]], deadline: float) -> T:
        """After a loss, tries again at once, which restores the scene. Then waits for the other writers."""
        with suppress(NotFound):
            return await attempt()
        give_up = None
        while True:
            self._ledger.detach()
            try:
                return await attempt()
            except NotFound:
                give_up = give_up or end_of_waiting(deadline)
                if time.monotonic() > give_up:
                    raise
            await self._transport.pause()

    async def _send(self, call: Call, deadline: float, edit: int = 0) -> Any:
        handle = getattr(call.request, "candidates", call.request).handle
        handle.id, handle.edit = self._handle_id, edit
        if self._ledger.write_position(handle):
            reply = await self._call(call, deadline)
            if self._ledger.follow(getattr(reply, "scene", reply).ledger):
                return reply
        raise NotFound("the server has lost this scene since the handle's last call")

    async def _catch_up(self, deadline: float) -> None:
        if not self._ledger.epoch:
            await self._restore(deadline)
        await self._abandon_raised_edit(deadline)

    async def _abandon_raised_edit(self, deadline: float) -> None:
        """The edit is undone if no other call has used the scene since. Otherwise it stands."""
        if not self._edit_raised or (edit := self._open_edit) is None:
            return
        await self._send(Call("AbandonEdit", pb.AbandonEditRequest(scene_id=self.id)), deadline, edit.number)
        self._ledger.settle(certain=not edit.met_loss)
        if edit.met_loss:
            # A later edit under this id would tell a merge that the scene had had this one, and removed it.
            self._handle_id = _new_handle_id()
        self._open_edit, self._edit_raised = None, False

    async def _restore(self, deadline: float, accept_loss: bool = False) -> pb.RestoreSceneReply:
        """The server keeps the readings that have arrived, so a restore that is cut short goes on later."""
        self._ledger.detach()
        if self._open_edit:
            self._open_edit.met_loss = True
        ledger, readings = self._ledger.whole()
        # A handle that only uses the observations of others must not bring a closed scene back.
        may_open = bool(readings) or accept_loss or not self._attached

        async def send(**fields: Any) -> pb.RestoreSceneReply:
            world = self._world if may_open else None
            request = pb.RestoreSceneRequest(
                scene_id=self.id, world=world, handle_id=self._handle_id, **fields
            )
            return await self._call(Call("RestoreScene", request), deadline)

        while (reply := await send(ledger=ledger, offered=readings, accept_loss=accept_loss)).wanted:
            for batch in in_batches(
                map(readings.__getitem__, reply.wanted), pb.Reading.ByteSize, _REPLAY_BATCH
            ):
                await send(readings=batch)
        self._ledger.adopt(reply.ledger)
        return reply


def _new_handle_id() -> int:
    return 1 + secrets.randbits(63)
