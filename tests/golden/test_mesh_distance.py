import numpy as np
from tests.golden import pytorch3d

from nextview_client import Target
from nextview_client.proposals import propose_candidates
from nextview_models.mapping.camera import Camera
from nextview_models.simulation.oracle import view_distances
from nextview_models.simulation.tracing import Tracer


def test_the_oracles_distances_from_all_round_reach_pytorch3ds_point_to_mesh_distance():
    golden = pytorch3d("distances")
    vertices = golden["vertices"].astype(np.float32)
    box = np.array([vertices.min(0), vertices.max(0)])
    poses = propose_candidates(Target(box.mean(0), box[1] - box[0]), 48, elevations_rad=(-1.5, 1.5))
    tracer = Tracer(vertices[golden["faces"]], np.empty((0, 3, 3), np.float32))
    camera = Camera(160, 120, 130.0, 130.0, 79.5, 59.5)
    seen = view_distances(tracer, camera, poses, golden["points"].astype(np.float32), box).min(0)
    excess = seen - np.sqrt(golden["squared_distance"])
    # Hits lie on the mesh, so they are never nearer than it, and they are farther by less than their spacing.
    assert excess.min() > -1e-5 and excess.max() < 0.02
