"""One robot of the soak. It tracks what its scene should hold, so it knows the right answer to each call."""

import asyncio
import itertools
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tests.server.tabletop import CAMERA, TABLE, TARGET, frames, view

from nextview_client import DeadlineExceeded, InvalidRequest, Stop, Target
from nextview_client.v1 import planning_pb2 as pb

POSES = [view(0.0), view(2.0, 0.8), view(4.0, 0.3)]
FRAMES = [replace(frame, labels=(frame.depth > 0) & (frame.depth < 1.2)) for frame in frames(POSES)]
SCAN = {"tolerance_m": 0.02, "coverage_goal": 0.5, "rank_by": "coverage", "avoid_unseen": True}
LABELLED = replace(TARGET, label=1)
MIRRORED = POSES[0] * [-1, 1, 1, 1]
WALKS = np.random.default_rng(0).normal(size=(4, 16, 32)).cumsum(1)  # sequences of descriptors
UNIT = WALKS[0] / np.linalg.norm(WALKS[0], axis=1, keepdims=True)
CULL = {"tau": 0.2, "min_keyframes": 2}
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Expected:
    """Stateless answers from the server while it is still idle."""

    scores: dict  # by the frames that a scene holds, in order
    scans: dict  # the same, of the labelled target and by coverage
    culled: list  # for each of WALKS

    @classmethod
    async def ask(cls, client):
        orders = (order for count in (1, 2, 3) for order in itertools.permutations(range(3), count))
        scores = {
            order: await client.evaluate_qh(TARGET, TABLE, observations=[FRAMES[i] for i in order], horizon=2)
            for order in orders
        }
        scans = {
            order: await client.score_candidates(
                LABELLED, TABLE, observations=[FRAMES[i] for i in order], **SCAN
            )
            for order in scores
        }
        return cls(
            scores, scans, [(await client.cull_history(descriptors=walk, **CULL)).culled for walk in WALKS]
        )


class Robot:
    """Each action is a call. An observation's id is the number of its frame."""

    def __init__(self, client, expected, rng, relay):
        self.client, self.expected, self.rng, self.relay = client, expected, rng, relay
        self.scene = self.keyframes = None
        self.mix = {
            self.score: 25,
            self.look_ahead: 2,
            self.scan: 2,
            self.recover_scene: 0.3,
            self.save_and_load: 0.3,
            self.cull_scene: 0.3,
            self.score_statelessly: 0.3,
            self.edit_scene: 2,
            self.describe: 18,
            self.cull: 6,
            self.cull_landmarks: 2,
            self.edit_keyframes: 8,
            self.test_insertion: 8,
            self.send_bad_input: 25,
            self.cancel: 3,
            self.run_out_of_time: 2,
            self.start_over: 0.2,
            self.lose_connection: 8 if relay else 0,
        }

    def choose(self):
        return self.rng.choices(list(self.mix), list(self.mix.values()))[0]

    async def close(self):
        for handle in filter(None, (self.scene, self.keyframes)):
            await handle.close()

    async def start_over(self):
        await self.close()
        self.scene, self.keyframes = await self.client.open_scene(), await self.client.open_keyframes()
        await self.scene.observe(FRAMES[0].depth, POSES[0], CAMERA, labels=FRAMES[0].labels, id=0)
        await self.keyframes.add(0, WALKS[0, 0])
        self.held, self.alive = (0,), {0}

    async def score(self, **options):
        rows = self.rng.sample(range(len(TABLE)), self.rng.randint(1, 16))
        mask = np.array([self.rng.random() < 0.9 for _ in rows])
        scores = await self.scene.score_candidates(TARGET, TABLE[rows], mask, **options)
        self._compare(scores.rri, np.where(mask, self.expected.scores[self.held].rri[rows], np.nan))

    async def look_ahead(self, **options):
        scores = await self.scene.evaluate_qh(TARGET, TABLE[:16], horizon=2, **options)
        self._compare(scores.q, self.expected.scores[self.held].q[:16])

    async def scan(self, **options):
        scores = await self.scene.score_candidates(LABELLED, TABLE, **SCAN, **options)
        expected = self.expected.scans[self.held]
        self._compare(
            *(np.r_[s.coverage_gain, s.coverage, s.out_of_reach, s.status] for s in (scores, expected))
        )

    async def recover_scene(self):
        """The server loses the scene, as at a restart. Nothing is missing, so there is no loss to accept."""
        closing = pb.CloseSceneRequest(scene_id=self.scene.id)
        await self.client._transport.call("CloseScene", closing, self.client._transport.deadline(None))
        assert self.rng.random() < 0.5 or await self.scene.accept_loss() == ()
        await self.describe()

    async def save_and_load(self):
        with tempfile.TemporaryDirectory() as folder:
            await self.scene.save(path := Path(folder, "scene"))
            await self.scene.close()
            self.scene = await self.client.load_scene(path)

    async def cull_scene(self):
        """A copy of the newest frame is the one to cull, and the next cull must still know of it."""
        frame = FRAMES[self.held[-1]]
        await self.scene.observe(frame.depth, frame.world_from_camera, CAMERA, id=50)
        for culled in ([50], []):
            report = await self.scene.cull_history(min_keyframes=1, protect_last=0, window=[50])
            assert report.culled.tolist() == culled and report.worst_unexplained < TOLERANCE
        await self.scene.remove([50])

    async def score_statelessly(self, **options):
        frame = self.rng.randrange(3)
        scores = await self.client.score_candidates(TARGET, TABLE, observations=[FRAMES[frame]], **options)
        self._compare(scores.rri, self.expected.scores[frame,].rri)

    async def edit_scene(self, **options):
        """Observes, or closes a loop. An edit that does not return must leave no trace."""
        frame = self.rng.randrange(3)
        if frame not in self.held:
            depth, labels = FRAMES[frame].depth, FRAMES[frame].labels
            await self.scene.observe(depth, POSES[frame], CAMERA, labels=labels, id=frame, **options)
            self.held += (frame,)
        else:
            gone = [frame] if len(self.held) > 1 else []
            kept = tuple(id for id in self.held if id not in gone)
            await self.scene.correct_poses({id: POSES[id] for id in kept}, remove=gone, **options)
            self.held = kept

    async def describe(self, **options):
        poses = await self.scene.observation_poses(**options)
        assert tuple(poses) == self.held, f"the scene holds {tuple(poses)}, not {self.held}"
        self._compare(np.array(list(poses.values())), np.array([POSES[id] for id in self.held]))

    async def cull(self, **options):
        walk = self.rng.randrange(len(WALKS))
        report = await self.client.cull_history(descriptors=WALKS[walk], **CULL, **options)
        assert report.culled.tolist() == self.expected.culled[walk].tolist()

    async def cull_landmarks(self, **options):
        """Each view of this chain is linked to its two neighbours alone, so none may go."""
        chain = [range(10 * row, 10 * row + 30) for row in range(self.rng.randrange(3, 12))]
        report = await self.client.cull_history(
            landmarks=chain, keep=2, objective="landmarks", min_shared=20, **options
        )
        assert report.stop is Stop.MIN_SHARED and len(report.kept) == len(chain)

    async def edit_keyframes(self, **options):
        id = self.rng.randrange(1, len(UNIT))
        await (
            self.keyframes.remove(id, **options)
            if id in self.alive
            else self.keyframes.add(id, WALKS[0, id], **options)
        )
        self.alive ^= {id}

    async def test_insertion(self, **options):
        new, alive = self.rng.randrange(len(UNIT)), UNIT[list(self.alive)]
        weights = np.linalg.solve(alive @ alive.T, alive @ UNIT[new])
        got = await self.keyframes.unexplained(WALKS[0, new], **options)
        self._compare(np.array([got]), np.array([1 - weights @ alive @ UNIT[new]]))

    async def send_bad_input(self):
        """Each of these passes the client's checks, and is for the server to refuse."""
        scene, flat = self.scene, Target(TARGET.center, (1, 0, 1))
        call, cause = self.rng.choice(
            [
                (lambda: scene.score_candidates(flat, TABLE), "no volume"),
                (lambda: scene.evaluate_qh(TARGET, TABLE, horizon=1000), "horizon"),
                (lambda: scene.score_candidates(TARGET, TABLE, tolerance_m=0), "tolerance_m"),
                (lambda: scene.score_candidates(TARGET, TABLE, coverage_goal=95), "coverage_goal"),
                (lambda: scene.evaluate_qh(TARGET, TABLE, horizon=2, rank_by="coverage"), "rank_by"),
                (lambda: scene.observe(FRAMES[0].depth, MIRRORED, CAMERA), "mirrored"),
                (lambda: scene.correct_poses({self.held[0]: POSES[1]}, remove=[99]), "id 99"),
                (lambda: self.client.cull_history(np.full((3, 3), np.nan)), "NaN"),
                (lambda: self.keyframes.remove(99), "99"),
            ]
        )
        try:
            await call()
        except InvalidRequest as error:
            assert cause in str(error), f"refused for another cause than {cause!r}: {error}"
        else:
            raise AssertionError(f"accepted in spite of {cause!r}")

    async def cancel(self):
        task = asyncio.create_task(self._any_call())
        await asyncio.sleep(self.rng.uniform(0, 0.004))
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task

    async def run_out_of_time(self):
        with suppress(DeadlineExceeded):
            await self._any_call(timeout_s=self.rng.uniform(0.0002, 0.006))

    async def lose_connection(self):
        """The request arrives and its reply is lost, or the link drops sooner. The call still succeeds."""
        self.relay.deaf = True
        task = asyncio.create_task(self._any_call())
        await asyncio.sleep(self.rng.uniform(0, 0.01))
        self.relay.cut()
        await task

    def _any_call(self, **options):
        calls = [self.score, self.score, self.look_ahead, self.cull, self.edit_scene, self.edit_keyframes]
        return self.rng.choice(calls)(**options)

    def _compare(self, got, expected):
        same = got.shape == expected.shape and np.allclose(got, expected, 0, TOLERANCE, equal_nan=True)
        assert same, f"wrong reply with frames {self.held}: {got}, not {expected}"
