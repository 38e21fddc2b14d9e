"""Depth images or point clouds from a bag, each at the pose of its own time stamp."""

import posixpath
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.typesys import Stores, get_typestore

from nextview_client.inputs import DepthFrame, PointCloud
from nextview_client.intrinsics import Intrinsics
from nextview_client.thinning import thin_cloud
from nextview_models.errors import InvalidInput
from nextview_server.recordings.recording import Z_UP, ReadOptions, Recording, depth_frame
from nextview_server.recordings.ros import messages
from nextview_server.recordings.ros.topics import Topics, pick
from nextview_server.recordings.ros.transforms import sensor_poses

_KINECT = (525.0, 525.0, 319.5, 239.5)
_DAMAGED = (AnyReaderError, rosbag1.ReaderError, rosbag2.ReaderError, sqlite3.Error, UnicodeDecodeError)


def read_bag(path: Path, options: ReadOptions) -> Recording:
    try:
        # Bags from Humble and before do not carry the definitions of their messages.
        with AnyReader([path], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            return _read(Topics(reader), options)
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    except _DAMAGED as error:
        raise InvalidInput(f"{path}: damaged, or not a ROS bag: {error}") from None


def _read(topics: Topics, options: ReadOptions) -> Recording:
    topic = _sensor_topic(topics, options.depth_topic)
    sensor = messages.frame_name(topics.first(topic).header.frame_id)
    times = np.array([messages.time_s(message) for message in topics.read(topic)])
    poses, found, notes = sensor_poses(topics, sensor, times, options)
    rows = options.choose(found)
    chosen = zip(topics.read(topic, set(rows)), poses[rows], strict=False)

    frames: list[PointCloud] | list[DepthFrame]
    if topics.types[topic] == messages.CLOUD:
        frames = [PointCloud(thin_cloud(messages.cloud_points(message)), pose) for message, pose in chosen]
        camera = Intrinsics(640, 480, *options.intrinsics or _KINECT)
        notes.append("candidates are scored for a 640x480 depth camera (--intrinsics)")
    else:
        camera = _camera(topics, topic, sensor, options, notes)
        frames = [_frame(message, pose, camera, options) for message, pose in chosen]
    return Recording(f"ROS bag, {topic}", frames, len(times), camera, Z_UP, notes)


def _sensor_topic(topics: Topics, given: str | None) -> str:
    """Raw depth comes before compressed depth, and that before point clouds, which often repeat it."""
    kinds = (messages.IMAGE, messages.COMPRESSED, messages.CLOUD)
    likely: list[str] = []
    for kind in kinds:
        likely = likely or [
            t for t in topics.of_type(kind) if kind == messages.CLOUD or messages.is_depth(topics.first(t), t)
        ]
    if not likely and given is None:
        raise InvalidInput(f"no depth images or point clouds among its topics: {', '.join(topics.types)}")
    return pick("--depth-topic", given, topics.of_type(*kinds), likely, "depth")


def _camera(topics: Topics, topic: str, sensor: str, options: ReadOptions, notes: list[str]) -> Intrinsics:
    if options.intrinsics:
        height, width = messages.depth_image(topics.first(topic)).shape
        return Intrinsics(width, height, *options.intrinsics)
    infos = topics.of_type(messages.CAMERA_INFO)
    sibling = posixpath.join(posixpath.dirname(topic.removesuffix("/compressedDepth")), "camera_info")
    same_frame = [t for t in infos if messages.frame_name(topics.first(t).header.frame_id) == sensor]
    if sibling not in infos and len(same_frame) != 1:
        raise InvalidInput(f"no {sibling} to describe {topic}. Give --intrinsics FX FY CX CY")
    info = topics.first(sibling if sibling in infos else same_frame[0])
    if "rect" not in topic and messages.camera_field(info, "d").any():
        notes.append(f"{topic} is read as rectified, although its camera_info has distortion")
    return messages.camera_of(info, rectified="rect" in topic)


def _frame(
    message: Any, world_from_camera: np.ndarray, camera: Intrinsics, options: ReadOptions
) -> DepthFrame:
    depth = messages.depth_image(message)
    unit_m = options.depth_unit_m or (1.0 if depth.dtype.kind == "f" else 0.001)  # REP 118
    return depth_frame(depth, unit_m, world_from_camera, camera)
