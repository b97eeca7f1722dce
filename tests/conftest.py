import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own working folder and store."""
    monkeypatch.setenv("ALFBENCH_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def suite(tmp_path):
    """A small suite on a features file of eight blobs. Keywords replace its fields."""
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(8), 40)
    features = rng.normal(size=(8, 12))[labels] + rng.normal(size=(len(labels), 12))
    np.savez(tmp_path / "blobs.npz", features=features, labels=labels)
    base = {
        "name": "small",
        "episodes": 12,
        "ways": 3,
        "pool": 10,
        "queries": 5,
        "datasets": [{"name": "blobs", "features": "blobs.npz"}],
        "learners": ["nearest-mean"],
        "shots": [2],
        "selectors": ["random"],
    }
    return lambda **changes: base | changes
