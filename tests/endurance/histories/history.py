"""One history: processes use a scene over a bad network, while they die and the server restarts.

The property: each reply is that of a scene that never failed, given some of the edits that servers made,
and those include all that this handle has known. In the end, every process that lives can go on.
"""

import asyncio
import copy
import random
import traceback
from contextlib import suppress

import numpy as np
from tests.endurance.histories.model import ModelScene
from tests.endurance.histories.witness import Witness

from nextview_client import (
    AsyncClient,
    DeadlineExceeded,
    DepthFrame,
    Intrinsics,
    InvalidRequest,
    NotFound,
    Target,
    Unavailable,
)
from nextview_client.ledger import reading_of
from nextview_client.transport import Transport
from nextview_client.v1 import planning_pb2 as pb
from nextview_server.wire.ledgers import write_ledger

STEPS, MOST_PROCESSES = 16, 4
CAMERA = Intrinsics(8, 6, 8.0, 8.0, 3.5, 2.5)
SCORED = Target((0, 0, 2), (1, 1, 1)), np.eye(4)[None]
VIEW = {"camera": CAMERA, "world_from_current": np.eye(4)}
FAILURES = (DeadlineExceeded, InvalidRequest, Unavailable)


def depth_of(frame):
    return np.full((6, 8), 1 + frame % 3 + frame / 1000, np.float32)


class Died(BaseException):
    pass


class Link(Transport):
    """In place of the network. No call waits, so a handle gives up on the other writers at once."""

    def __init__(self, send):
        self.send, self.timeout_s, self._background = send, 0.05, set()

    async def call(self, method, request, deadline, route=""):
        return await self.send(method, copy.deepcopy(request))


def client_over(send):
    client = AsyncClient.__new__(AsyncClient)
    client._transport = Link(send)
    return client


class Process:
    def __init__(self, scene, observes):
        self.scene, self.observes, self.busy, self.known = scene, observes, False, set()


class History:
    def __init__(self, server, seed, counts):
        self.server, self.rng, self.counts = server, random.Random(seed), counts
        self.witness, self.processes, self.late = Witness(server, counts), [], []
        self.client, self.stateless = client_over(self.send), client_over(server.call)
        self.trouble, self.deaths, self.depth, self.latest = 0.0, 0, 0, None

    async def run(self):
        await self.server.restart()
        self.processes.append(Process(await self.client.open_scene(check_conventions=False), True))
        self.id, self.trouble = self.processes[0].scene.id, self.rng.choice((0.05, 0.15, 0.3))
        for _ in range(STEPS):
            await self.step()
        self.trouble = 0
        await self.recover()

    async def step(self):
        idle = [process for process in self.processes if not process.busy]
        if len(self.processes) < MOST_PROCESSES and self.rng.random() < 0.4 / max(len(self.processes), 1):
            with suppress(Died, *FAILURES):
                process = Process(await self.client.attach_scene(self.id), self.rng.random() < 0.5)
                self.processes.append(process)
                self.learn(process)
        elif idle:
            # Calls come in runs, so that the others fall behind.
            if self.latest not in idle or self.rng.random() < 0.5:
                self.latest = self.rng.choice(idle)
            process = self.latest
            mix = {self.revise: 4, self.cull: 1, self.describe: 1, self.score: 1, self.accept: 0.3}
            mix[self.observe] = 9 if process.observes else 0
            process.busy = True
            try:
                await self.rng.choices(list(mix), list(mix.values()))[0](process)
            except FAILURES as error:
                self.counts[f"calls that raised {type(error).__name__}"] += 1
            except Died:
                self.processes.remove(process)
                self.deaths += 1
            process.busy = False

    async def send(self, method, request):
        """A call over the bad network. Like the real transport, it tries again after a lost connection."""
        while True:
            await self.meanwhile()
            if self.happens(0.2):
                self.late.append((method, request))
                raise DeadlineExceeded("the request is still on its way")
            reply = await self.witness.deliver(method, request)
            await self.meanwhile()
            if self.happens(0.3):
                raise DeadlineExceeded("the reply was lost")
            if self.happens(0.03):
                self.counts["deaths"] += 1
                raise Died
            if not self.happens(0.3):
                return reply

    async def meanwhile(self):
        if self.late and self.happens(2):
            with suppress(*FAILURES):
                await self.witness.deliver(*self.late.pop(self.rng.randrange(len(self.late))))
        if self.depth < 2 and self.happens(0.4):
            self.depth += 1
            await self.step()
            self.depth -= 1
        if self.happens(0.2):
            self.counts["restarts"] += 1
            await self.server.restart()

    def happens(self, weight):
        return self.rng.random() < weight * self.trouble

    async def recover(self):
        """Once all have called, only a dead process's frames can be missing. That loss can be accepted."""
        for process in self.processes:
            with suppress(NotFound, Unavailable):
                await self.describe(process)
        for process in self.processes:
            if self.deaths:
                await self.accept(process)
            await self.describe(process)
        for process in self.processes:
            await self.describe(process)
            scene, served = self.server.scenes.get(self.id), pb.Ledger()
            write_ledger(served, scene.ledger, 0)
            copied = process.scene._ledger.whole()[0]
            assert copied.entries == served.entries and set(copied.dropped_ids) == set(served.dropped_ids)

    def learn(self, process):
        """After an OK reply: the scene that the reply must have come from."""
        ledger = process.scene._ledger.whole()[0]
        edits = self.witness.included({edit.writer: edit.number for edit in ledger.seen})
        assert process.known <= set(edits), "a reply lacks edits that this handle had known"
        process.known, model = set(edits), ModelScene(edits)
        entries = {self.witness.frames[entry.digest]: entry for entry in ledger.entries}
        vetoing = {frame for frame, entry in entries.items() if entry.state == entry.STATE_CULLED}
        assert model.culled - model.removed - model.dropped <= vetoing <= model.culled, "a cull was forgotten"
        self.counts["replies checked"] += 1
        return model

    def pose(self):
        return np.eye(4) + self.rng.random() * np.eye(4, k=3)

    async def observe(self, process):
        frame, pose, message = len(self.witness.frames), self.pose(), pb.Observation()
        DepthFrame(depth_of(frame), pose, CAMERA).write(message)
        self.witness.frames[reading_of(message).digest] = frame
        id = self.rng.choice((None, None, 1000 * frame, self.rng.randrange(4)))
        await process.scene.observe(depth_of(frame), pose, CAMERA, id=id)
        assert frame in self.learn(process).frames, "an acknowledged frame is missing"

    async def revise(self, process):
        """Recent ids, some of which are gone by now, and sometimes one that never existed."""
        heard = list(dict.fromkeys(self.witness.ids.values()))[-6:] + [777] * (self.rng.random() < 0.1)
        named = self.rng.sample(heard, min(len(heard), self.rng.randint(1, 3)))
        removed = named[:1] * (self.rng.random() < 0.4)
        corrected = {id: self.pose() for id in named[len(removed) :]}
        await process.scene.correct_poses(corrected, remove=removed)
        self.learn(process)
        if not any(edit.sender == (process.scene._handle_id, process.scene._edits) for edit in process.known):
            held = process.scene._ledger.whole()[0].entries
            assert not {entry.id for entry in held} & set(named), "an acknowledged loop closure is missing"

    async def cull(self, process):
        await process.scene.cull_history(min_keyframes=1, tau=0.5)
        self.learn(process)

    async def accept(self, process):
        lost = await process.scene.accept_loss()
        assert len(lost) == len(self.learn(process).lost)

    async def describe(self, process):
        poses = await process.scene.observation_poses()
        held = self.learn(process).held
        assert np.array_equal(list(poses.values()), list(held.values())), "wrong poses, or a wrong order"
        assert all(id < 0 or id == self.witness.ids[frame] for id, frame in zip(poses, held, strict=True))

    async def score(self, process):
        scores = await process.scene.score_candidates(*SCORED, **VIEW)
        frames = [
            DepthFrame(depth_of(frame), pose, CAMERA) for frame, pose in self.learn(process).held.items()
        ]
        expected = await self.stateless.score_candidates(
            *SCORED, observations=frames, check_conventions=False, **VIEW
        )
        assert scores.rri == expected.rri, "wrong scores"


def run_histories(server_type, seeds, counts):
    """Returns the faults, and adds what happened to `counts`."""

    async def run():
        server, faults = server_type(), []
        for seed in seeds:
            try:
                await History(server, seed, counts).run()
            except Exception:
                faults.append(f"history {seed}: {traceback.format_exc(limit=-3)}")
        await server.stop()
        return faults

    return asyncio.run(run())
