"""A few random histories of a shared scene, and proof that they can fail."""

from collections import Counter

import pytest
from tests.endurance.histories.history import run_histories
from tests.endurance.histories.servers import DirectServer, GrpcServer

from nextview_server.state import merging, replay


def test_every_reply_has_all_that_its_handle_has_known():
    assert run_histories(DirectServer, range(100), counts := Counter()) == []
    kinds = ("restarts", "deaths", "edits undone", "late edits refused")
    kinds += ("frames dropped", "frames culled", "frames lost", "frames found")
    assert min(counts[kind] for kind in kinds) > 0


def test_the_same_holds_through_grpc():
    assert run_histories(GrpcServer, range(100, 108), counts := Counter()) == []
    assert counts["restarts"] > 0


@pytest.mark.parametrize(
    ("module", "name", "fault"),
    [
        (merging, "_not_removed", lambda ledger, other: ledger.entries),
        (merging, "_latest", lambda first, second: first),
        (replay, "merge", lambda ours, theirs: ours if ours.entries else merging.merge(ours, theirs)),
    ],
    ids=["undoes removals", "undoes corrections", "keeps only the first ledger"],
)
def test_histories_notice_a_faulty_merge(monkeypatch, module, name, fault):
    monkeypatch.setattr(module, name, fault)
    assert any("AssertionError" in found for found in run_histories(DirectServer, range(30), Counter()))
