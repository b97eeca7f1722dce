import json

import alfbench
from alfbench.data.banks import read_bank
from alfbench.data.cifar import fc100
from alfbench.hashing import file_digest
from alfbench_baselines.learners.protonet import protonet

FOLDER = protonet.bundled


def test_the_manifest_accounts_for_every_file():
    checkpoints = json.loads((FOLDER / "manifest.json").read_text())["checkpoints"]
    entries = [entry for checkpoint in checkpoints for entry in (checkpoint, *checkpoint["banks"])]
    files = [path for path in FOLDER.iterdir() if path.name != "manifest.json"]
    assert {e["file"]: e["sha256"] for e in entries} == {f.name: file_digest(f) for f in files}
    assert sum(path.stat().st_size for path in files) < 40e6
    for checkpoint in checkpoints:
        for entry in checkpoint["banks"]:
            bank = read_bank(FOLDER / entry["file"])
            split = entry["file"].removesuffix(".npz").rpartition("-")[2]
            assert bank.provenance["weights"] == checkpoint["sha256"]
            assert list(bank.class_names) == fc100.classes(split)


def test_the_mini_suite_is_near_the_paper():
    results = alfbench.run("mini", episodes=100)
    cells = results.summary.set_index(["selector", "shots", "stratification"])
    assert len(cells) == 14 * 2 * 3
    assert not results.failures
    for shots, published in ((1, 50.2), (5, 54.8)):
        assert cells.loc[("gmm", shots, "full"), "mean"] > published - 2.5
    gmm = cells.loc["gmm"]
    assert (gmm["gain"] > gmm["gain_ci95"]).all()
    assert (
        cells.loc[("all-labels", 1, "train"), "mean"]
        != cells.loc[("all-labels", 1, "none"), "mean"]
    )
