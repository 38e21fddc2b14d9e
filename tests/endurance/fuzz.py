"""Damaged messages for every RPC. Each must get a refusal of the caller's, or a sound reply.

    python -m tests.endurance.fuzz --messages 100000

A round starts from a known state and has its own seed, so `--first N --messages 1` repeats the one with N.
"""

import argparse
import copy
import random
import sys
from collections import Counter
from dataclasses import dataclass, field

import grpc
import numpy as np
from tests.endurance import messages
from tests.endurance.mutation import mutate, mutate_bytes
from tests.server.probes import is_healthy

from nextview_client.scoring import read_scores
from nextview_client.v1 import culling_pb2, planning_pb2
from nextview_server.bench.process import server_process
from nextview_server.serving.edge import SERVICE

ROUND = 50
REFUSALS = {"INVALID_ARGUMENT", "NOT_FOUND", "RESOURCE_EXHAUSTED"}


@dataclass
class Outcome:
    replies: Counter = field(default_factory=Counter)  # by method and status
    faults: list[str] = field(default_factory=list)


def fuzz(address, count, seed=0, first=0):
    outcome, resetting, working = Outcome(), list(messages.resetting()), list(messages.working())
    with grpc.insecure_channel(address) as channel:

        def send(method, parts):
            path = f"/{SERVICE.full_name}/{method}"
            if SERVICE.methods_by_name[method].client_streaming:
                return channel.stream_unary(path)(iter(parts), timeout=30)
            return channel.unary_unary(path)(parts[0], timeout=30)

        for start in range(first - first % ROUND, first + count, ROUND):
            rng = random.Random(f"{seed}/{start}")
            for method, request in resetting:
                send(method, [request.SerializeToString()])
            for number in range(start, start + ROUND):
                # Closing is rare, or most calls would find nothing open.
                method, request = rng.choice(resetting if rng.random() < 0.05 else working)
                try:
                    status, fault = "OK", _unsound(method, send(method, _damaged(request, rng)))
                except grpc.RpcError as error:
                    status = error.code().name
                    replaying = status == "UNAVAILABLE" and "being replayed" in error.details()
                    fault = None if status in REFUSALS or replaying else f"{status}: {error.details()}"
                outcome.replies[method, status] += 1
                if fault:
                    outcome.faults.append(f"message {number}, {method}: {fault}")
    return outcome


def _damaged(request, rng):
    parts = copy.deepcopy(request if isinstance(request, list) else [request])
    for _ in range(rng.choice((1, 1, 1, 2, 3, 6))):
        mutate(rng.choice(parts), rng)
    data = [part.SerializeToString() for part in parts]
    if rng.random() < 0.1:
        data = [mutate_bytes(part, rng) for part in data]
    if len(data) > 1 and rng.random() < 0.2:
        data = rng.choices(data, k=rng.randrange(4))
    return data


def _unsound(method, data):
    """What is wrong with a reply that came with OK, if anything."""
    if method in ("ScoreCandidates", "EvaluateQH"):
        scores = read_scores(planning_pb2.Scores.FromString(data))
        shares = np.stack([scores.rri, scores.rri_low, scores.rri_high, scores.q, scores.coverage_gain])
        sound = _are_shares(shares[:, scores.valid]) and np.isnan(shares[:, ~scores.valid]).all()
        sound &= _are_shares([scores.coverage, scores.out_of_reach, scores.unreadable])
        sound &= not scores.valid.any() if scores.best is None else scores.valid[scores.best]
        return None if sound and 0 <= scores.error_m < np.inf else f"unsound {scores}"
    if method in ("CullHistory", "UploadAndCull"):
        report = culling_pb2.CullReport.FromString(data)
        sound = _are_shares([*report.unique_information, *report.worst_after, report.worst_unexplained])
        return None if sound and set(report.culled).isdisjoint(report.kept) else f"unsound {report}"
    if method == "Unexplained":
        reply = culling_pb2.UnexplainedReply.FromString(data)
        return None if _are_shares(reply.unexplained[:]) else f"unsound {reply}"
    return None


def _are_shares(values):
    return bool((np.abs(np.asarray(values) - 0.5) <= 0.5 + 1e-4).all())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--first", type=int, default=0)
    arguments = parser.parse_args()
    with server_process() as server:
        try:
            outcome = fuzz(server.address, arguments.messages, arguments.seed, arguments.first)
            healthy = is_healthy(server.address)
        finally:
            print(server.log.read_text()[-20_000:])
    print(*outcome.faults[:100], sep="\n")
    print(dict(Counter(status for _, status in outcome.replies.elements())))
    print(f"{outcome.replies.total():,} messages, {len(outcome.faults)} faults, healthy: {healthy}")
    sys.exit(bool(outcome.faults or not healthy))


if __name__ == "__main__":
    main()
