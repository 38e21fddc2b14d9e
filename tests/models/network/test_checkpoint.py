import json

import pytest
import torch
from safetensors.torch import load_file, save_file

from nextview_models.checkpoint import PACKAGED, load_checkpoint
from nextview_models.errors import InvalidInput


def test_the_packaged_checkpoint_is_small_and_all_its_heads_are_trained():
    heads = load_checkpoint(PACKAGED).network.heads
    assert PACKAGED.stat().st_size <= 10_000_000
    assert all(head.out.weight.any() for head in (heads.rri, heads.value, heads.policy))


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (None, "not one of nextview's"),
        ({"format_version": 3}, "has format 3"),
        ({"format_version": 1, "config": {"width": 16}}, "does not match"),
    ],
)
def test_a_foreign_checkpoint_is_refused_with_the_cause(tmp_path, header, cause):
    save_file(load_file(PACKAGED), tmp_path / "other", header and {"nextview": json.dumps(header)})
    with pytest.raises(InvalidInput, match=cause):
        load_checkpoint(tmp_path / "other")


def test_a_cut_off_or_poisoned_checkpoint_is_refused(tmp_path):
    content = PACKAGED.read_bytes()
    for damaged in (content[:-100], content[:-4] + torch.tensor(torch.nan).numpy().tobytes()):
        (tmp_path / "bad").write_bytes(damaged)
        with pytest.raises(InvalidInput, match="damaged"):
            load_checkpoint(tmp_path / "bad")
