"""A COLMAP sparse model as one point cloud an image: the points whose tracks name it."""

from pathlib import Path

from nextview_client.intrinsics import Intrinsics
from nextview_models.errors import InvalidInput
from nextview_server.keyframe_files.colmap import ColmapCamera, read_colmap
from nextview_server.recordings.pose_convention import AXES, PoseConvention
from nextview_server.recordings.recording import ReadOptions, Recording


def read_colmap_recording(path: Path, options: ReadOptions) -> Recording:
    model = read_colmap(path)
    if not model.images or not model.cameras:
        raise InvalidInput(
            f"{path}: planning needs poses, but the model lacks its images or its cameras file"
        )
    seen = list(model.seen_by_image().items())
    if not len(model.points.ids):
        raise InvalidInput(f"{path}: the model has no points")
    frames, convention = [], PoseConvention(AXES["opencv"], scale=options.scale or 1.0)
    for row in options.choose([len(rows) > 0 for _, rows in seen]):
        image = model.images[seen[row][0]]
        pose = convention.world_from_cameras(image.world_from_camera)
        points = model.points.positions[seen[row][1]] * convention.scale
        frames.append(options.cloud((points - pose[:3, 3]) @ pose[:3, :3], pose))
    if image.camera_id not in model.cameras:
        raise InvalidInput(
            f"{path}: image {image.name} names camera {image.camera_id}, which the model lacks"
        )
    notes = (
        [] if options.scale else ["the model has no scale: its unit of length stands for a metre (--scale)"]
    )
    camera = options.in_range(_pinhole(model.cameras[image.camera_id]))
    return Recording("COLMAP model", lambda: frames, len(seen), camera, None, notes)


def _pinhole(camera: ColmapCamera) -> Intrinsics:
    """Only the candidates' field of view comes from this, so distortion is left out."""
    one_focal = camera.model.startswith(("SIMPLE_", "RADIAL"))
    params = camera.params[:1] + camera.params if one_focal else camera.params
    if len(params) < 4:
        raise InvalidInput(f"a COLMAP {camera.model} camera has too few parameters: {camera.params}")
    fx, fy, cx, cy = params[:4]
    return Intrinsics(camera.width, camera.height, fx, fy, cx - 0.5, cy - 0.5)
