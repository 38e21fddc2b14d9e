"""Every call of both clients against the server at ADDRESS, with nothing imported but the client and NumPy.

`python tests/client/smoke.py ADDRESS` is how another interpreter, such as the oldest supported, is checked.
"""

import asyncio
import sys
import tempfile

import numpy as np

from nextview_client import (
    AsyncClient,
    Client,
    DepthFrame,
    Intrinsics,
    InvalidRequest,
    Target,
    propose_candidates,
)

CAMERA = Intrinsics(width=640, height=480, fx=525.0, fy=525.0, cx=319.5, cy=239.5)
TARGET = Target(center=(0, 0, 0.2), extents=(0.4, 0.4, 0.4))
POSES = propose_candidates(TARGET, 16)
DEPTH = np.full((480, 640), np.linalg.norm(POSES[0, :3, 3] - TARGET.center) - 0.1, np.float32)
DESCRIPTORS = np.random.default_rng(0).random((600, 8))


def blocking(address):
    with Client(address) as client, client.open_scene() as scene, client.open_keyframes() as keyframes:
        scene.observe(DEPTH, POSES[0], CAMERA)
        scene.correct_poses({0: POSES[0]}, remove=[scene.observe_points([[0, 0, 1]], POSES[1]).id])
        scores = client.attach_scene(scene.id).evaluate_qh(
            TARGET, POSES, np.arange(16) > 0, horizon=2, top_k=2
        )
        assert np.isfinite(scores.rri[1:]).all() and list(scene.cull_history().kept) == [0]
        with tempfile.TemporaryDirectory() as folder:
            client.attach_scene(scene.id).save(f"{folder}/scene")
            with client.load_scene(f"{folder}/scene") as loaded:
                assert loaded.accept_loss() == () and list(loaded.observation_poses()) == [0]
        keyframes.add(range(30), landmarks=[range(id, id + 50) for id in range(30)])
        assert len(keyframes.cull().kept) == 10 and keyframes.unexplained(landmarks=[999]) == 1
        assert (
            len(client.cull_history(DESCRIPTORS @ DESCRIPTORS.T, ids=map(str, range(600)), keep=5).kept) == 5
        )
        assert client.server_info().scenes >= 1
        try:
            scene.observe(DEPTH, POSES[0].T, CAMERA)
        except InvalidRequest:
            return scores
        raise AssertionError("a transposed pose was taken")


async def awaited(address):
    async with AsyncClient(address) as client, client.open_scene() as scene:
        await scene.observe(DEPTH, POSES[0], CAMERA)
        stateless = await client.score_candidates(
            TARGET, POSES, observations=[DepthFrame(DEPTH, POSES[0], CAMERA)]
        )
        np.testing.assert_allclose(
            (await scene.score_candidates(TARGET, POSES)).rri, stateless.rri, atol=1e-4
        )
        return stateless


if __name__ == "__main__":
    np.testing.assert_allclose(
        blocking(sys.argv[1]).rri[1:], asyncio.run(awaited(sys.argv[1])).rri[1:], atol=1e-4
    )
    assert "torch" not in sys.modules and "nextview_models" not in sys.modules
