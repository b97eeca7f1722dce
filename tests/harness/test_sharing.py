"""Shards, workers, and runs that share a cache: none of them changes a figure."""

import json
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import alfbench
from alfbench import InputError
from alfbench.manifest import build_manifest
from alfbench.scheduler.materials import load_material
from alfbench.training.embedding import embed_to_file
from support import command

BACKBONE = """
from torch import nn
class Mine(nn.Conv2d):
    def forward(self, images):
        return super().forward(images[..., ::12, ::12]).tanh()
def backbone():
    return Mine(3, 4, 2)
"""


def figures(folder, file="episodes.parquet"):
    return pd.read_parquet(Path(folder, file)).drop(columns="seconds", errors="ignore")


@pytest.fixture
def pictures(suite):
    """A suite whose first learner reads images through a class of the user's."""
    rng = np.random.default_rng(0)
    for label in range(3):
        (folder := Path("tiles/test", str(label))).mkdir(parents=True)
        for number, tile in enumerate(rng.integers(0, 256, (15, 4, 4, 3), np.uint8)):
            Image.fromarray(tile).save(folder / f"{number}.png")
    Path("net.py").write_text(BACKBONE)
    learner = {"nearest-mean": {"backbone": "net.py", "transductive": True}}
    return {"name": "tiles", "path": "tiles", "learners": learner}


def test_shards_merge_to_the_whole_run_and_a_missing_one_is_named(suite, monkeypatch, capsys):
    settings = suite(selectors=["random", "margin", "gmm"], episodes=500, spearman=1)
    Path("s.yaml").write_text(json.dumps(settings))
    whole = alfbench.run("s.yaml").folder
    for index in (1, 2, 3):
        monkeypatch.setenv("ALFBENCH_HOME", f"home{index}")
        assert command("run", "s.yaml", "--shard", f"{index}/3") == 0
    shards = [f"results/small-{index}-of-3" for index in (1, 2, 3)]
    assert set(figures(shards[1])["episode"]) == set(range(166, 333))
    assert command("report", *shards, "--out", "merged") == 0
    for file in ("episodes.parquet", "probes.parquet"):
        pd.testing.assert_frame_equal(figures("merged", file), figures(whole, file))
    capsys.readouterr()
    command("report", shards[0], shards[2], "--out", "merged")
    assert "shard 2 of 3 is missing" in capsys.readouterr().out


def test_shards_from_different_code_for_the_head_are_not_merged(suite, monkeypatch, capsys):
    alfbench.run(suite(), out="1", shard="1/2")
    monkeypatch.setattr("alfbench.scheduler.materials.code_digest", lambda _: "edited")
    alfbench.run(suite(), out="2", shard="2/2")
    assert command("report", "1", "2") == 2
    assert "differs in the code of its head" in capsys.readouterr().err


def test_a_folder_takes_one_shard_and_says_what_a_rerun_changes(suite, capsys):
    alfbench.run(suite(), out="out", shard="1/2")
    for other in ("2/2", None):
        with pytest.raises(InputError, match="holds the results of suite 'small', shard 1/2"):
            alfbench.run(suite(), out="out", shard=other)
    alfbench.run(suite(seed=1), out="out", shard="1/2", progress=True)
    assert "will replace results in out that differ in seed\n" in capsys.readouterr().err


def test_a_folder_that_another_suite_fills_meanwhile_is_refused(suite, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.setattr("alfbench.runner.build_manifest", build_manifest)
        alfbench.run(suite(name="quicker"), out="out")
        return build_manifest(*arguments)

    monkeypatch.setattr("alfbench.runner.build_manifest", overtaken)
    with pytest.raises(InputError, match="holds the results of suite 'quicker'"):
        alfbench.run(suite(), out="out")


def test_runs_that_start_together_embed_a_bank_once(suite, pictures, monkeypatch):
    sources = [alfbench.plan(suite(datasets=pictures)).cells[0].stage.source for _ in range(3)]
    start, calls = threading.Barrier(3), []

    def counted(*arguments, **options):
        calls.append(threading.Event().wait(0.2))
        embed_to_file(*arguments, **options)

    def load(source):
        start.wait()
        return load_material(source, torch.device("cpu"), False).bank.digest

    monkeypatch.setattr("alfbench.source.embed_to_file", counted)
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(load, sources))) == len(calls) == 1


def test_two_workers_give_the_figures_of_one_though_one_is_killed(suite, pictures):
    pytest.importorskip("distributed")
    Path("helper.py").write_text("STEP = -1")
    Path("mine.py").write_text(
        "import contextlib, os, psutil\nfrom helper import STEP\n"
        "def select(x, n, rng):\n"
        " if os.path.exists('kill'):\n"
        "  _, worker, driver, *_ = psutil.Process().parents()\n"  # the first is the fork server
        f"  assert driver.pid == {os.getpid()}\n"
        "  with contextlib.suppress(FileNotFoundError): os.remove('kill'); worker.kill()\n"
        " return rng.permutation(len(x))[::STEP][:n]"
    )
    Path("bad.py").write_text("import os\ndef select(pool, budget): os._exit(3)")
    datasets, selectors = [*suite()["datasets"], pictures], ["gmm", "./mine.py", "./bad.py"]
    settings = suite(datasets=datasets, selectors=selectors, episodes=450)
    alone = alfbench.run(settings, out="one")
    Path("kill").touch()
    together = alfbench.run(settings, out="two", workers=2, fresh=True)
    assert not Path("kill").exists()
    assert together.failures == alone.failures != []
    pd.testing.assert_frame_equal(figures("two"), figures("one"))
    assert len(figures("two")) == 2 * 2 * 450


@pytest.fixture
def client():
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.Client(processes=False, n_workers=1, threads_per_worker=1, **local) as client:
        yield client


def test_a_schedulers_workers_need_no_file_and_get_each_thing_once(suite, client, monkeypatch):
    from alfbench.scheduler.cluster import Cluster

    Path("parts").mkdir()
    files = {
        "parts/__init__.py": "",
        "parts/step.py": "STEP = -1",
        "mine.py": "from parts.step import STEP\ndef select(x, n, rng): return range(n)[::STEP]",
    }
    for name, code in files.items():
        Path(name).write_text(code)
    learners = ["nearest-mean", "mahalanobis"]
    settings = suite(selectors=["gmm", "./mine.py"], learners=learners, episodes=450)
    alfbench.run(settings, out="one")
    sent, send = [], Cluster._send

    def without_files(self, parcel):
        for name in (*files, "blobs.npz"):
            Path(name).unlink(missing_ok=True)
        sent.append(parcel)
        return send(self, parcel)

    monkeypatch.setattr(Cluster, "_send", without_files)
    alfbench.run(settings, out="two", scheduler=client.scheduler.address, fresh=True)
    pd.testing.assert_frame_equal(figures("two"), figures("one"))
    assert len(sent) == 4  # the methods, the bank and two heads


def test_a_worker_with_other_code_is_refused(suite, client, monkeypatch):
    other = {"alfbench.measures": "another version"}
    monkeypatch.setattr("alfbench.scheduler.cluster.hashed_sources", lambda _: other)
    with pytest.raises(InputError, match=r"on a worker: alfbench\.measures is not the code"):
        alfbench.run(suite(), scheduler=client)


def test_an_address_that_does_not_answer_is_refused(suite, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("alfbench.scheduler.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"no Dask scheduler answers at 127\.0\.0\.1"):
            alfbench.run(suite(), scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")
