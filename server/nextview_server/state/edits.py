"""Observing and loop closure, on the draft of a scene's next revision."""

import bisect
from collections.abc import Collection, Mapping

import numpy as np
from scipy.linalg import polar

from nextview_client.errors import InvalidRequest
from nextview_server.state.draft import Draft
from nextview_server.state.ledger import Entry, State
from nextview_server.state.reading import Reading


def observe(draft: Draft, id: int, reading: Reading) -> bool:
    """False if the scene has had this observation before."""
    pose = reading.record.world_from_sensor
    if known := draft.get(id):
        same_pose = known.corrected_ns or np.array_equal(known.world_from_sensor, pose)
        if known.digest == reading.digest and same_pose:
            if known.state is State.LOST:
                draft.update(known, state=State.HELD, reading=reading)
            return known.state is State.LOST
        if known.state is State.HELD:
            raise InvalidRequest(f"id: the scene already holds another observation with id {id}")
        draft.update(known, id=known.spare_id)
    added_by = frozenset([draft.edit or draft.new_server_edit()])
    draft.add(Entry(draft.now_ns(), id, reading.digest, added_by, pose, reading=reading))
    return True


def revise(draft: Draft, world_from_sensors: Mapping[int, np.ndarray], removed: Collection[int]) -> None:
    """An id that the scene itself has let go is no mistake of the caller's."""
    for name, ids in (("ids", world_from_sensors), ("remove", removed)):
        if unknown := draft.dropped.never_had(id for id in ids if not draft.get(id)):
            raise InvalidRequest(f"{name}: the scene holds no observation with id {unknown[0]}")
    for id in removed:
        if entry := draft.get(id):
            draft.delete(entry)
    now_ns = draft.now_ns()
    for id, pose in {**_carried_along(draft, world_from_sensors), **world_from_sensors}.items():
        if entry := draft.get(id):
            draft.update(entry, world_from_sensor=pose, corrected_ns=now_ns)


def _carried_along(draft: Draft, world_from_sensors: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
    """New poses for what is kept of culled and dropped observations, which a caller may well not name.

    Each moves as the held observation before it does, if the one after it is corrected too.
    """
    held, poses = draft.entries(State.HELD), {}
    times_ns = [entry.added_ns for entry in held]
    for entry in draft.entries(State.CULLED, State.DROPPED):
        after = bisect.bisect(times_ns, entry.added_ns)
        neighbours = held[max(after - 1, 0) : after + 1]
        if entry.id in world_from_sensors or not neighbours:
            continue
        if all(neighbour.id in world_from_sensors for neighbour in neighbours):
            old, new = neighbours[0].world_from_sensor, world_from_sensors[neighbours[0].id]
            if not np.array_equal(old, new):
                poses[entry.id] = _rigid(new @ np.linalg.solve(old, entry.world_from_sensor))
    return poses


def _rigid(pose: np.ndarray) -> np.ndarray:
    """Callers' poses are only nearly rigid, and the errors of many corrections must not add up."""
    rigid = np.eye(4)
    rigid[:3, :3], rigid[:3, 3] = polar(pose[:3, :3])[0], pose[:3, 3]
    return rigid
