from pathlib import Path

import pytest

import alfbench
from alfbench.training.checkpoint import Checkpoint
from alfbench_baselines.bundle import BANKS


def test_a_checkpoint_with_one_bit_changed_is_refused_by_name():
    path = Path("mine.safetensors")
    Checkpoint.read(BANKS / "fc100-protonet-stratified.safetensors").write(path)
    assert Checkpoint.read(path).weights
    content = path.read_bytes()
    path.write_bytes(content[:-50] + bytes([content[-50] ^ 1]) + content[-49:])
    with pytest.raises(alfbench.InputError, match=r"mine\.safetensors: damaged"):
        Checkpoint.read(path)
