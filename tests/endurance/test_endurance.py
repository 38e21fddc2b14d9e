"""Short runs of the soak and the fuzzer, and proof that each can fail."""

import dataclasses

import numpy as np
import pytest
from tests.endurance.fuzz import fuzz
from tests.endurance.soak import MOST_GROWTH_MB, soak
from tests.server.doubles import EchoPlanner
from tests.server.probes import is_healthy

from nextview_server.bench.process import server_process
from nextview_server.embedded import local_server
from nextview_server.serving.edge import SERVICE


@pytest.fixture(scope="module")
def server():
    with server_process() as server:
        yield server


async def test_a_soak_has_no_wrong_reply_and_flat_memory(server):
    outcome = await soak(server.address, 2000)
    assert outcome.faults == []
    assert min(outcome.calls[kind] for kind in ("send_bad_input", "cancel", "lose_connection")) > 10
    assert outcome.resident_mb[0] > 0 and outcome.growth_mb < MOST_GROWTH_MB


def test_fuzzed_messages_reach_every_rpc_and_give_no_crash_and_no_internal_error(server):
    outcome = fuzz(server.address, 2000)
    assert outcome.faults == [] and is_healthy(server.address)
    assert {method for method, status in outcome.replies if status == "OK"} == set(SERVICE.methods_by_name)


class Faulty(EchoPlanner):
    """Gives a row the score of its neighbour, and fails on `explain`."""

    def answer_one(self, query):
        answer = super().answer_one(query)
        return KeyError() if query.explain else dataclasses.replace(answer, rri=np.roll(answer.rri, 1))


async def test_both_notice_a_faulty_planner():
    with local_server(Faulty()) as address:
        assert any("score: AssertionError" in fault for fault in (await soak(address, 60)).faults)
        assert any("INTERNAL" in fault for fault in fuzz(address, 200).faults)
