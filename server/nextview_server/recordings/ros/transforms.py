"""A sensor's pose in the world, from a bag's tf tree and, where that does not move, from a topic of poses."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_server.recordings.recording import ReadOptions
from nextview_server.recordings.ros.messages import frame_name, time_s
from nextview_server.recordings.ros.topics import Topics, pick
from nextview_server.recordings.trajectory import Trajectory, matched

_TF = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_POSES = (
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/TransformStamped",
)


@dataclass(frozen=True, eq=False)
class _Link:
    parent: str
    motion: Trajectory

    @property
    def moves(self) -> bool:
        """Judged by the values, since ROS 1 repeats fixed transforms on /tf."""
        return bool((self.motion.parent_from_child != self.motion.parent_from_child[:1]).any())


def sensor_poses(
    topics: Topics, sensor: str, times_s: np.ndarray, options: ReadOptions
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """(N, 4, 4) world-from-sensor, which of them were found, and notes."""
    tree = _tree(topics)
    chain = _chain(tree, sensor, options.world_frame)
    source = "tf"
    arrived = (
        chain[-1] == options.world_frame if options.world_frame else any(tree[f].moves for f in chain[:-1])
    )
    if options.pose_topic or not arrived:
        allowed = topics.of_type(*_POSES)
        if not allowed:
            raise InvalidInput(
                f"no poses: tf leads from the sensor through {' <- '.join(chain)} but to no "
                f"{options.world_frame or 'frame that it moves in'}, and there is no topic of poses. "
                "For a sensor that stood still, give one of those frames as --world-frame"
            )
        source = pick("--pose-topic", options.pose_topic, allowed, allowed, "poses")
        child = _graft(tree, chain, list(topics.read(source)), options)
        source += f" (as the pose of {child})"
        chain = _chain(tree, sensor, options.world_frame)
    if options.world_frame not in (None, chain[-1]):
        raise InvalidInput(f"--world-frame: {options.world_frame} is not among {' <- '.join(chain)}")

    poses, pose_times = np.tile(np.eye(4), (len(times_s), 1, 1)), np.empty(0)
    for link in (tree[frame] for frame in chain[:-1]):
        if link.moves:
            poses, pose_times = link.motion.at(times_s, options.max_gap_s) @ poses, link.motion.times_s
        else:
            poses = link.motion.parent_from_child[0] @ poses
    found, notes = matched(poses, times_s, pose_times)
    return options.scaled(poses), found, [f"poses of {sensor} in {chain[-1]} come from {source}", *notes]


def _tree(topics: Topics) -> dict[str, _Link]:
    """Each frame's link to its parent. Of several parents, the one published most often counts."""
    edges = defaultdict(list)
    for topic in topics.of_type(*_TF):
        for message in topics.read(topic):
            for stamped in message.transforms:
                edges[frame_name(stamped.child_frame_id), frame_name(stamped.header.frame_id)].append(
                    _row(stamped)
                )
    links = [
        (child, _link(parent, edges[child, parent]))
        for child, parent in sorted(edges, key=lambda e: len(edges[e]))
    ]
    return {child: link for child, link in links if len(link.motion.times_s)}


def _chain(tree: dict[str, _Link], sensor: str, world: str | None) -> list[str]:
    chain = [sensor]
    while chain[-1] in tree and chain[-1] != world:
        if tree[chain[-1]].parent in chain:
            raise InvalidInput(f"tf has a loop: {' <- '.join(chain)} <- {tree[chain[-1]].parent}")
        chain.append(tree[chain[-1]].parent)
    return chain


def _graft(tree: dict[str, _Link], chain: list[str], messages: list[Any], options: ReadOptions) -> str:
    """Links the frame that the messages move. If they name none, it is the top of the sensor's mount."""
    mount = next(frame for frame in chain if frame == chain[-1] or tree[frame].moves)
    child = frame_name(getattr(messages[0], "child_frame_id", "")) or mount
    if child not in chain:
        raise InvalidInput(
            f"the poses are of {child}, but tf does not link it to {chain[0]}. Record /tf_static"
        )
    link = _link(frame_name(messages[0].header.frame_id) or "world", list(map(_row, messages)))
    if not len(link.motion.times_s):
        raise InvalidInput("the topic of poses holds no valid pose")
    if child == chain[0]:
        link = _Link(
            link.parent, Trajectory(link.motion.times_s, options.opencv(link.motion.parent_from_child))
        )
    tree[child] = link
    return child


def _row(message: Any) -> tuple[float, ...]:
    if hasattr(message, "transform"):
        p, q = message.transform.translation, message.transform.rotation
    else:
        pose = getattr(message.pose, "pose", message.pose)
        p, q = pose.position, pose.orientation
    return time_s(message), p.x, p.y, p.z, q.x, q.y, q.z, q.w


def _link(parent: str, rows: list[tuple[float, ...]]) -> _Link:
    return _Link(parent, Trajectory.of(np.array(rows)))
