"""A bag's tf frames, each with its link to its parent."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nextview_client.errors import InvalidRequest
from nextview_models.errors import InvalidInput
from nextview_server.recordings.ros.messages import frame_name, time_s
from nextview_server.recordings.ros.topics import TF_TYPES, Topics, UnreadableTopic
from nextview_server.recordings.trajectory import Trajectory, poses_of_rows


@dataclass(frozen=True, eq=False)
class Link:
    child: str
    parent: str
    rows: list[tuple[float, ...]]  # time, position and xyzw quaternion

    @cached_property
    def moves(self) -> bool:
        """Judged by the values, since ROS 1 repeats fixed transforms on /tf."""
        return any(row[1:] != self.rows[0][1:] for row in self.rows)

    @cached_property
    def motion(self) -> Trajectory:
        """Checked only here, so that a bad link that nothing uses does no harm."""
        rows = np.array(self.rows)
        try:
            return Trajectory.of(rows[:, 0], poses_of_rows(rows[:, 1:]))
        except InvalidRequest as error:
            raise InvalidInput(f"the transform from {self.child} to {self.parent}: {error}") from None


class TfTree:
    def __init__(self, topics: Topics) -> None:
        dynamic: dict[tuple[str, str], list[tuple[float, ...]]] = defaultdict(list)
        static: dict[str, Link] = {}
        for topic in topics.of_type(*TF_TYPES):
            with suppress(UnreadableTopic):
                for stamped in (one for message in topics.read(topic) for one in message.transforms):
                    child, parent = frame_name(stamped.child_frame_id), frame_name(stamped.header.frame_id)
                    rows = pose_rows([stamped])
                    if rows and topic.lower().endswith("tf_static"):
                        static[child] = Link(child, parent, rows)  # as in tf2, the last holds for all time
                    elif rows:
                        dynamic[child, parent] += rows
        # Of a frame's several parents, the one that is published most often counts.
        edges = sorted(dynamic, key=lambda edge: len(dynamic[edge]))
        self.links = static | {child: Link(child, parent, dynamic[child, parent]) for child, parent in edges}

    def chain(self, frame: str, world: str | None) -> list[str]:
        """The frame and its ancestors, up to `world` or the root."""
        chain = [frame]
        while chain[-1] in self.links and chain[-1] != world:
            if (parent := self.links[chain[-1]].parent) in chain:
                raise InvalidInput(f"tf has a loop: {' <- '.join(chain)} <- {parent}")
            chain.append(parent)
        return chain

    def moving_in(self, world: str) -> list[str]:
        """The frames below `world` that move in it."""
        moves, waiting = {world: False}, [world]
        while waiting:
            frame = waiting.pop()
            for link in self.links.values():
                if link.parent == frame and link.child not in moves:
                    moves[link.child] = moves[frame] or link.moves
                    waiting.append(link.child)
        return sorted(frame for frame in moves if moves[frame])

    def transforms(self, chain: list[str]) -> list[Trajectory | np.ndarray]:
        """A trajectory for each link of the chain that moves, and a matrix for each that is fixed."""
        links = [self.links[frame] for frame in chain[:-1]]
        # Among several moving links, one may well rest at the identity, as a joint or map-from-odom does.
        may_rest = sum(link.moves for link in links) > 1
        return [
            link.motion.tracked(may_rest) if link.moves else link.motion.parent_from_child[0]
            for link in links
        ]


def pose_rows(messages: list[Any]) -> list[tuple[float, ...]]:
    """Of transforms, poses or odometry. Those with NaN or a zero quaternion say that there is no pose."""
    rows = []
    for message in messages:
        if hasattr(message, "transform"):
            p, q = message.transform.translation, message.transform.rotation
        else:
            pose = getattr(message.pose, "pose", message.pose)
            p, q = pose.position, pose.orientation
        rows.append((time_s(message), p.x, p.y, p.z, q.x, q.y, q.z, q.w))
    return [row for row in rows if math.isfinite(sum(row)) and any(row[4:])]
