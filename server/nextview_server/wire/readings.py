"""Observations and replayed readings from the wire, as a scene keeps them."""

from collections.abc import Sequence

import numpy as np
from google.protobuf.message import DecodeError

from nextview_client.codec import F32, unpack
from nextview_client.errors import InvalidRequest
from nextview_client.inputs import DepthFrame, PointCloud
from nextview_client.intrinsics import Intrinsics
from nextview_client.ledger import reading_of
from nextview_client.thinning import MAX_CLOUD_POINTS, thin_camera
from nextview_client.v1 import planning_pb2 as pb
from nextview_server.state.reading import Reading
from nextview_server.wire.observations import read_image, read_labels, read_observations

_ANY_POSE = np.eye(4)


def read_observed(messages: Sequence[pb.Observation], checked: bool, digest: int = 0) -> list[Reading]:
    """A handle gives the `digest` of its one observation."""
    records = read_observations(messages, checked)
    encoded = (reading_of(_thinned(message), digest) for message in messages)
    return [
        Reading.of(sent.digest, sent.observation, record)
        for sent, record in zip(encoded, records, strict=True)
    ]


def read_replayed(messages: Sequence[pb.Reading]) -> list[Reading]:
    """Their units were checked when they were first observed, and the ledger has their poses."""
    try:
        observations = [pb.Observation.FromString(message.observation) for message in messages]
    except DecodeError:
        raise InvalidRequest("readings: one of them is not an encoded Observation") from None
    for observation in observations:
        observation.world_from_sensor[:] = _ANY_POSE.ravel().tolist()
    records = read_observations(observations, checked=False)
    return [
        Reading.of(sent.digest, sent.observation, record)
        for sent, record in zip(messages, records, strict=True)
    ]


def _thinned(message: pb.Observation) -> pb.Observation:
    """As the Python client would have sent it, so that a scene keeps no reading at full size."""
    if message.HasField("cloud"):
        points_m = unpack("points_m", message.cloud.points_m, F32, (None, 3))
        if len(points_m) <= MAX_CLOUD_POINTS:
            return message
        labels = read_labels(message.cloud.labels, (len(points_m),))
        PointCloud(points_m, _ANY_POSE, labels).write(thinned := pb.Observation())
        return thinned
    camera = Intrinsics.read(message.depth.camera)
    if thin_camera(camera) == camera:
        return message
    image, unit_m = read_image(message.depth), message.depth.unit_m or None
    DepthFrame(image.depth, _ANY_POSE, camera, unit_m, image.labels).write(thinned := pb.Observation())
    if message.depth.HasField("detail"):
        thinned.depth.detail.CopyFrom(message.depth.detail)
    return thinned
