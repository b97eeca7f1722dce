"""These tests are skipped without a GPU. A timing is shown beside its target, and fails nothing."""

import pytest
import torch


def pytest_runtest_setup():
    if not torch.cuda.is_available():
        pytest.skip("there is no GPU")


@pytest.fixture
def threads():
    """Call it with the number of CPU threads that the test wants."""
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture
def report(capsys):
    def show(what, figure, target, met):
        verdict, card = "met" if met else "MISSED", torch.cuda.get_device_name()
        with capsys.disabled():
            print(f"\n{what:40}{figure:>13}, target {target}: {verdict} on {card}", end=" ")

    return show
