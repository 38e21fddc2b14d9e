"""A sensor's pose in the world, from a bag's tf tree and, where that does not move, from a topic of poses."""

import re
from typing import Any

import numpy as np

from nextview_models.errors import InvalidInput
from nextview_server.recordings.recording import ReadOptions
from nextview_server.recordings.ros.messages import frame_name
from nextview_server.recordings.ros.tf_tree import Link, TfTree, pose_rows
from nextview_server.recordings.ros.topics import Topics, pick
from nextview_server.recordings.trajectory import poses_at

_POSES = (
    "nav_msgs/msg/Odometry",
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "geometry_msgs/msg/TransformStamped",
)
# REP 105's fixed frames, and the one that LOAM and its successors use.
_WORLD_NAME = re.compile(r"(.*[/_])?(map|odom|world|earth|camera_init)(_[a-z]+)?", re.I)
_SENSOR_NAME = re.compile(r"cam|depth|optical|lidar|laser|velodyne|livox|ouster|sensor", re.I)


def sensor_poses(
    topics: Topics, tree: TfTree, sensor: str, times_s: np.ndarray, options: ReadOptions
) -> tuple[np.ndarray, str, list[str]]:
    """(N, 4, 4) world-from-sensor with NaN where it is not known, the world's name, and notes."""
    world = options.world_frame and frame_name(options.world_frame)
    chain, source = tree.chain(sensor, world), "tf"
    arrived = chain[-1] == world if world else any(tree.links[frame].moves for frame in chain[:-1])
    if options.pose_topic or not arrived:
        allowed = topics.of_type(*_POSES)
        if not allowed:
            raise InvalidInput(
                f"no poses: tf leads from the sensor through {' <- '.join(chain)} but to no "
                f"{world or 'frame that it moves in'}, and there is no topic of poses. "
                "Record /tf and /tf_static"
            )
        source = pick("--pose-topic", options.pose_topic, allowed, allowed, "poses")
        source += f" (as the pose of {_graft(tree, chain, list(topics.read(source)))})"
        chain = tree.chain(sensor, world)
    if world not in (None, chain[-1]):
        raise InvalidInput(f"--world-frame: {world} is not among {' <- '.join(chain)}")
    poses, notes = poses_at(tree.transforms(chain), times_s, options.max_gap_s)
    return poses, chain[-1], [f"poses of {sensor} in {chain[-1]} come from {source}", *notes]


def sensor_of_clouds(tree: TfTree, frame: str) -> str:
    """The frame from which clouds in `frame` were seen, and from which free space is traced."""
    moving = tree.moving_in(frame)
    is_root = frame not in tree.links and bool(moving) and not _SENSOR_NAME.search(frame)
    if not (is_root or _WORLD_NAME.fullmatch(frame)):
        return frame
    parents = {link.parent for link in tree.links.values() if _SENSOR_NAME.search(link.child)}
    sensors = [name for name in moving if _SENSOR_NAME.search(name) and name not in parents]
    if len(sensors) == 1:
        return sensors[0]
    raise InvalidInput(
        f"the clouds are in the fixed frame {frame}, which does not say where they were seen from. "
        "Give the sensor's own frame as --sensor-frame"
        + (f", such as {', '.join(sensors)}" if sensors else "")
    )


def _graft(tree: TfTree, chain: list[str], messages: list[Any]) -> str:
    """Links the frame that the messages move. If they name none, it is the top of the sensor's mount."""
    mount = next(frame for frame in chain if frame == chain[-1] or tree.links[frame].moves)
    child = frame_name(getattr(messages[0], "child_frame_id", "")) or mount
    if child not in chain:
        raise InvalidInput(
            f"the poses are of {child}, but tf does not link it to {chain[0]}. Record /tf_static"
        )
    if not (rows := pose_rows(messages)):
        raise InvalidInput("the topic of poses holds no valid pose")
    tree.links[child] = Link(child, frame_name(messages[0].header.frame_id) or "world", rows)
    return child
