"""The node against a real server, with Humble's message types and stand-ins for rclpy and tf2_ros."""

import runpy
import sys
from types import SimpleNamespace as Namespace
from unittest.mock import Mock

import numpy as np
import pytest
from rosbags.typesys.stores import ros2_humble as ros
from scipy.spatial.transform import Rotation
from tests.programs import REPOSITORY
from tests.server.tabletop import CAMERA, CENTER, TARGET, frames, render, view

from nextview_client import conventions, propose_candidates

Header, Stamp = ros.std_msgs__msg__Header, ros.builtin_interfaces__msg__Time
Quaternion = ros.geometry_msgs__msg__Quaternion
PROJECTION = np.array([CAMERA.fx, 0, CAMERA.cx, 0, 0, CAMERA.fy, CAMERA.cy, 0, 0, 0, 1, 0])


class Node:
    def __init__(self, name):
        self.topics, self.published, self.logger = {}, [], Mock()

    def declare_parameter(self, name, default):
        return Namespace(value=self.given.get(name, default))

    def create_publisher(self, kind, topic, depth):
        return Namespace(publish=self.published.append)

    def create_subscription(self, kind, topic, callback, qos):
        self.topics[topic] = callback

    def create_timer(self, period_s, callback):
        self.tick = callback

    def get_logger(self):
        return self.logger


class Buffer(dict):
    """Poses by their second."""

    def lookup_transform(self, target, source, stamp):
        assert (target, source) == ("map", "optical")
        pose = self[stamp.sec]
        rotation = Quaternion(*Rotation.from_matrix(pose[:3, :3]).as_quat())
        translation = ros.geometry_msgs__msg__Vector3(*pose[:3, 3])
        return Namespace(transform=ros.geometry_msgs__msg__Transform(translation, rotation))


def pose_stamped():
    pose = ros.geometry_msgs__msg__Pose(ros.geometry_msgs__msg__Point(0, 0, 0), Quaternion(0, 0, 0, 1))
    return ros.geometry_msgs__msg__PoseStamped(Header(Stamp(0, 0), ""), pose)


def image(second, depth, encoding):
    rows = np.pad(depth, ((0, 0), (0, 4)))  # a driver may pad its rows
    header, data = Header(Stamp(second, 0), "optical"), rows.view(np.uint8).ravel()
    return ros.sensor_msgs__msg__Image(header, *depth.shape, encoding, 0, rows.strides[0], data)


@pytest.fixture
def node(address, monkeypatch):
    modules = {
        "rclpy": Mock(),
        "rclpy.node": Namespace(Node=Node),
        "rclpy.qos": Mock(),
        "rclpy.time": Namespace(Time=Namespace(from_msg=lambda stamp: stamp)),
        "tf2_ros": Namespace(Buffer=Buffer, TransformException=KeyError, TransformListener=Mock()),
        "geometry_msgs.msg": Namespace(PoseStamped=pose_stamped),
        "sensor_msgs.msg": Namespace(CameraInfo=Namespace, Image=ros.sensor_msgs__msg__Image),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    Node.given = {"address": address, "center": list(CENTER), "extents": list(TARGET.extents)}
    node = runpy.run_path(REPOSITORY / "examples/ros2_node.py")["NextView"]()
    node.topics["camera_info"](Namespace(width=CAMERA.width, height=CAMERA.height, p=PROJECTION))
    with node.nextview, node.scene:
        yield node


@pytest.mark.parametrize(("encoding", "dtype", "per_m"), [("32FC1", "<f4", 1), ("16UC1", "<u2", 1000)])
def test_the_node_publishes_the_best_view_for_the_newest_image_with_a_pose(
    node, client, encoding, dtype, per_m
):
    node.transforms[1] = view(1)
    for second in range(3):
        node.topics["depth"](image(second, (render(view(second)) * per_m).astype(dtype), encoding))
    node.tick()

    (message,) = node.published
    assert (message.header.frame_id, message.header.stamp.sec) == ("map", 1)
    at, turn = message.pose.position, message.pose.orientation
    chosen = conventions.from_quaternion((turn.x, turn.y, turn.z, turn.w), (at.x, at.y, at.z), order="xyzw")
    poses = propose_candidates(TARGET, camera=CAMERA)
    (row,) = np.flatnonzero(np.isclose(poses, chosen).all((1, 2)))
    seen = frames([view(1)])
    gain = client.score_candidates(TARGET, poses, observations=seen, clearance_m=0.2).coverage_gain
    assert gain[row] > np.nanmax(gain) - 0.02


def test_the_node_stops_publishing_once_the_scan_has_ended(node):
    for second in range(8):
        node.transforms[second] = pose = view(0.8 * second)
        node.topics["depth"](image(second, render(pose), "32FC1"))
        node.tick()
    assert 0 < len(node.published) < 8 and "COMPLETE" in node.logger.info.call_args.args[0]


def test_a_colour_image_is_logged_and_the_node_goes_on(node):
    node.transforms[0] = view(0)
    node.topics["depth"](image(0, render(view(0)), "rgba8"))
    node.tick()
    assert not node.published and "rgba8" in node.logger.warning.call_args.args[0]
