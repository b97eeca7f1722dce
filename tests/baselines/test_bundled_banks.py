import json

import alfbench
from alfbench import registry
from alfbench.data.banks import read_bank
from alfbench.hashing import file_digest
from alfbench_baselines.bundle import BANKS


def test_the_manifest_accounts_for_every_file():
    entries = json.loads((BANKS / "manifest.json").read_text())["files"]
    files = [path for path in BANKS.iterdir() if path.name != "manifest.json"]
    assert {n: e["sha256"] for n, e in entries.items()} == {f.name: file_digest(f) for f in files}
    assert sum(path.stat().st_size for path in files) < 40e6
    for path in BANKS.glob("*.npz"):
        bank, (stem, _, split) = read_bank(path), path.stem.rpartition("-")
        dataset = "fc100" if stem.startswith("fc100") else "mini-imagenet"
        assert list(bank.class_names) == registry.load("dataset", dataset).classes(split)
        if "training" in bank.provenance:
            assert bank.provenance["weights"] == entries[f"{stem}.safetensors"]["sha256"]


def test_the_mini_suite_is_near_the_paper():
    results = alfbench.run("mini", episodes=50)
    assert not results.failures
    cells = results.summary.set_index(["learner", "selector", "shots", "stratification"])
    protonet = cells.loc["protonet"].sort_index()
    assert len(protonet) == 14 * 2 * 3
    for shots, published in ((1, 50.2), (5, 54.8)):
        assert protonet.loc[("gmm", shots, "full"), "mean"] > published - 3.5
    assert (protonet.loc["gmm", "gain"] > 0).all()
    assert protonet.loc[("all-labels", 1), "mean"].nunique() == 2  # `none` has its own checkpoint
    assert (cells.xs(("random", 5, "full"), level=(1, 2, 3))["mean"] > 45).all()
