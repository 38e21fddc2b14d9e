"""Robots that mix good calls, bad input, cancellations and dropped connections, and check every reply.

python -m tests.endurance.soak --calls 100000
"""

import argparse
import asyncio
import random
import sys
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import uvloop
from tests.endurance.robot import Expected, Robot
from tests.server.probes import Relay

from nextview_client import AsyncClient
from nextview_server.bench.process import server_process

ROBOTS, RELAYED, SAMPLES = 8, 2, 20
MOST_GROWTH_MB = 8.0


@dataclass
class Outcome:
    calls: Counter = field(default_factory=Counter)  # by kind
    faults: list[str] = field(default_factory=list)
    resident_mb: list[float] = field(default_factory=list)  # the server's, at even steps

    @property
    def growth_mb(self):
        """From the second quarter of the run to the last. In the first, allocators are still filling up."""
        quarters = np.array_split(self.resident_mb, 4)
        return float(np.median(quarters[3]) - np.median(quarters[1]))


async def soak(address, calls, seed=0):
    outcome, turns = Outcome(), iter(range(calls))

    async def run(number):
        relay = Relay(address) if number < RELAYED else None
        async with AsyncClient(relay.address if relay else address) as client:
            robot = Robot(client, expected, random.Random(f"{seed}/{number}"), relay)
            await robot.start_over()
            for turn in turns:
                action = robot.choose()
                outcome.calls[action.__name__] += 1
                try:
                    await action()
                except Exception as error:
                    outcome.faults.append(f"call {turn}, {action.__name__}: {error!r}")
                if turn % max(calls // SAMPLES, 1) == 0:
                    outcome.resident_mb.append((await watcher.server_info()).resident_bytes / 2**20)
            await robot.close()
        if relay:
            relay.close()

    async with AsyncClient(address) as watcher:
        expected, before = await Expected.ask(watcher), await watcher.server_info()
        await asyncio.gather(*map(run, range(ROBOTS)))
        after = await watcher.server_info()
    for name in ("scenes", "keyframe_sets", "stored_bytes"):
        if getattr(after, name) != getattr(before, name):
            outcome.faults.append(f"{name} is {getattr(after, name)} after all was closed")
    return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with server_process() as server:
        outcome = uvloop.run(soak(server.address, arguments.calls, arguments.seed))
        errors = server.log.read_text().count('"level": "error"')
    print(*outcome.faults[:20], dict(outcome.calls), sep="\n")
    print("Resident MiB:", *(f"{mb:.0f}" for mb in outcome.resident_mb))
    print(f"{len(outcome.faults)} faults, {errors} logged errors, {outcome.growth_mb:+.1f} MiB")
    sys.exit(bool(outcome.faults or errors or outcome.growth_mb > MOST_GROWTH_MB))


if __name__ == "__main__":
    main()
