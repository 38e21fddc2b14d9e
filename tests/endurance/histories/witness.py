"""Delivers calls to the server, and notes the edits that it makes, whether or not its reply arrives."""

import numpy as np
from tests.endurance.histories.model import Edit, ModelScene
from tests.endurance.histories.servers import MOST_OBSERVATIONS

from nextview_client import InvalidRequest, NotFound
from nextview_server.state.ledger import State


class Witness:
    def __init__(self, server, counts):
        self.server, self.counts = server, counts
        self.edits = []  # of every server so far, less those undone
        self.frames = {}  # each frame's number, by its digest
        self.ids = {}  # the id that each frame was sent with

    def included(self, seen):
        """The edits that a ledger claims to include."""
        return [edit for edit in self.edits if seen.get(edit.name[0], 0) >= edit.name[1]]

    async def deliver(self, method, request):
        scene = self.server.scenes.find(request.scene_id)
        before = scene and scene.ledger
        try:
            reply = await self.server.call(method, request)
        except InvalidRequest as error:
            if not isinstance(error, NotFound):
                self._check_refusal(method, request, before, str(error))
            raise
        scene = self.server.scenes.find(request.scene_id)
        count = scene.ledger.seen.get(scene.epoch, 0)
        if method == "RestoreScene" and before and before.entries and scene.ledger is not before:
            self.counts["ledgers merged into a scene in use"] += 1
        change = count - (before.seen.get(scene.epoch, 0) if before else 0)
        if change < 0:
            undone = self.edits.pop(
                max(row for row, edit in enumerate(self.edits) if edit.name[0] == scene.epoch)
            )
            assert method == "AbandonEdit" and undone.sender == (request.handle.id, request.handle.edit)
            self.counts["edits undone"] += 1
        elif change > 0:
            edit = Edit((scene.epoch, count))
            if method == "RestoreScene":
                self._note_restore(edit, request, scene.ledger)
            else:
                self._note_edit(edit, method, request, reply, before)
            self.edits.append(edit)
        return reply

    def _note_edit(self, edit, method, request, reply, before):
        edit.sender = request.handle.id, request.handle.edit
        frames = {entry.id: self.frames[entry.digest] for entry in before.entries}
        if method == "Observe":
            (observation,), frame = request.observations, self.frames[request.digest]
            frames[observation.id], self.ids[frame] = frame, observation.id
            edit.observed = {frame: np.reshape(observation.world_from_sensor, (4, 4))}
            edit.dropped = {frames[id] for id in reply.dropped_ids}
        elif method == "ReviseScene":
            named = [*request.corrected.ids, *request.removed_ids]
            had = {self.ids[frame] for frame in ModelScene(self.included(before.seen)).frames}
            assert all(id in had or id < 0 for id in named), "an id that never existed was accepted"
            poses = np.frombuffer(request.corrected.world_from_sensors).reshape(-1, 4, 4)
            corrected = zip(request.corrected.ids, poses, strict=True)
            edit.corrected = {frames[id]: pose for id, pose in corrected if id in frames}
            edit.removed = {frames[id] for id in request.removed_ids if id in frames}
        else:
            edit.culled = {frames[id] for id in reply.culled}
        self.counts["frames dropped"] += len(edit.dropped)
        self.counts["frames culled"] += len(edit.culled)

    def _note_restore(self, edit, request, ledger):
        """A restore changes a scene only to lose or find frames, or to thin a merge that is too large."""
        merged = ModelScene(self.included(ledger.seen))
        held, lost = (
            {self.frames[e.digest] for e in ledger.entries if e.state is s} for s in (State.HELD, State.LOST)
        )
        edit.lost, edit.found = lost - merged.lost, merged.lost - lost
        offered = (set(merged.held) | edit.found) - lost
        edit.dropped = offered - held
        assert request.accept_loss or not edit.lost, "frames were lost, and nobody had accepted that"
        assert not edit.dropped or len(offered) > MOST_OBSERVATIONS, "a restore dropped frames"
        self.counts["frames lost"] += len(edit.lost)
        self.counts["frames found"] += len(edit.found)

    def _check_refusal(self, method, request, ledger, cause):
        if "abandoned" in cause:
            self.counts["late edits refused"] += 1
        elif method == "ReviseScene":
            model = ModelScene(self.included(ledger.seen))
            usable = {self.ids[frame] for frame in model.frames} - {
                self.ids[frame] for frame in model.removed
            }
            assert int(cause.rpartition(" ")[2]) not in usable, f"wrongly refused: {cause}"
        else:
            assert method == "Observe" and "another observation" in cause, f"wrongly refused: {cause}"
