"""Observations from the wire, thinned and reduced to records."""

import functools
from collections.abc import Sequence

import numpy as np

from nextview_client.codec import F32, I32, U16, unpack
from nextview_client.errors import InvalidRequest
from nextview_client.inputs import check_labels
from nextview_client.intrinsics import FARTHEST_READING_M, Intrinsics
from nextview_client.thinning import Image, detail_of, kept_points, thin_camera, thin_image
from nextview_client.v1 import planning_pb2 as pb
from nextview_models.mapping.camera import Camera
from nextview_models.mapping.records import Record, cloud_record, depth_record, depth_view
from nextview_server.wire.poses import read_pose

_NEAREST_READING_M = 1e-6


def read_observations(messages: Sequence[pb.Observation], checked: bool) -> list[Record]:
    """`checked` refuses readings that look like millimetres."""
    records = []
    for row, message in enumerate(messages):
        try:
            records.append(_read_record(message, checked))
        except InvalidRequest as error:
            raise InvalidRequest(
                f"observations[{row}].{error}" if len(messages) > 1 else str(error)
            ) from None
    return records


def read_camera(message: pb.Intrinsics) -> Camera:
    """Thinned as its images would be."""
    return _camera(thin_camera(Intrinsics.read(message)))


def _read_record(message: pb.Observation, checked: bool) -> Record:
    match message.WhichOneof("reading"):
        case "depth":
            return _read_depth(
                message.depth, read_pose("world_from_camera", message.world_from_sensor), checked
            )
        case "cloud":
            return _read_cloud(
                message.cloud, read_pose("world_from_sensor", message.world_from_sensor), checked
            )
    raise InvalidRequest("reading: an observation needs a depth image or a point cloud")


def _read_depth(message: pb.DepthImage, world_from_camera: np.ndarray, checked: bool) -> Record:
    image = read_image(message)
    thinned, detail = thin_image(image), None
    depth_m = _in_metres(thinned.depth, message)
    with np.errstate(all="ignore"):
        if (
            not (depth_m > 0).any()
            and np.count_nonzero(np.isfinite(depth_m) & (depth_m < 0)) > depth_m.size / 4
        ):
            _refuse_negative(depth_m)
        if checked and not message.HasField("unit_m"):
            _check_unit("depth", depth_m, "Pass depth_unit_m: 0.001 if so, and 1 if they are metres")
    sent = message.HasField("detail")
    if window := thin_image(read_image(message.detail)) if sent else detail_of(image):
        window_m = _in_metres(window.depth, message.detail if sent else message)
        detail = depth_view(window_m, _camera(window.camera), window.labels)
    return depth_record(depth_m, world_from_camera, _camera(thinned.camera), thinned.labels, detail)


def read_image(message: pb.DepthImage) -> Image:
    camera = Intrinsics.read(message.camera)
    if message.HasField("uint16") and not message.HasField("unit_m"):
        raise InvalidRequest("depth: uint16 depth has no scale. Set unit_m (0.001 for millimetres)")
    if message.HasField("unit_m") and not 1e-9 <= message.unit_m <= 1:
        raise InvalidRequest(
            f"depth_unit_m: {message.unit_m:g} is not the metres in one unit, "
            "such as 0.001 for millimetres or 0.0002 for TUM"
        )
    data, dtype = (message.uint16, U16) if message.HasField("uint16") else (message.float32, F32)
    shape = camera.height, camera.width
    return Image(unpack("depth", data, dtype, shape), camera, read_labels(message.labels, shape))


def read_labels(data: bytes, shape: tuple[int, ...]) -> np.ndarray | None:
    if not data:
        return None
    labels = unpack("labels", data, I32, shape)
    check_labels(labels)
    return labels


def _in_metres(pixels: np.ndarray, message: pb.DepthImage) -> np.ndarray:
    with np.errstate(all="ignore"):
        depth_m = pixels * np.float32(message.unit_m) if message.HasField("unit_m") else pixels
        return np.where(depth_m > FARTHEST_READING_M, np.float32(np.inf), depth_m)


def _read_cloud(cloud: pb.PointCloud, world_from_sensor: np.ndarray, checked: bool) -> Record:
    points_m = unpack("points_m", cloud.points_m, F32, (None, 3))
    labels = read_labels(cloud.labels, (len(points_m),))
    with np.errstate(all="ignore"):
        rows = kept_points(points_m)
        points_m = points_m[rows]
        ranges_m = np.sqrt(np.einsum("na,na->n", points_m, points_m))
        if checked:
            advice = (
                "Or are they in the world's frame, not the sensor's? If neither, pass check_conventions=False"
            )
            _check_unit("points_m", ranges_m, advice)
        sound = (ranges_m > _NEAREST_READING_M) & (ranges_m < FARTHEST_READING_M)
    return cloud_record(points_m[sound], world_from_sensor, None if labels is None else labels[rows][sound])


def _refuse_negative(depth_m: np.ndarray) -> None:
    """One negative value all over is a driver's mark for no reading."""
    if np.ptp(depth_m[np.isfinite(depth_m) & (depth_m < 0)]) > 0:
        raise InvalidRequest(
            "depth: the readings are negative, as z is with OpenGL axes. Depth is positive ahead"
        )


def _check_unit(name: str, readings: np.ndarray, advice: str) -> None:
    """In millimetres even a close-up reads 30 or more all over. In metres, something is nearer than that."""
    if ((readings > 0) & (readings < 30)).any():
        return
    far = readings[(readings > 0) & (readings < FARTHEST_READING_M)]
    if len(far) and (np.median(far) >= 150 or (np.ptp(far) > 0 and (far == np.rint(far)).all())):
        raise InvalidRequest(
            f"{name}: the readings run from {far.min():.0f} to {far.max():.0f} m. "
            f"Are they millimetres? {advice}"
        )


@functools.lru_cache(maxsize=64)
def _camera(intrinsics: Intrinsics) -> Camera:
    return Camera(**vars(intrinsics))
