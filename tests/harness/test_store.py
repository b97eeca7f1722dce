"""A rerun computes exactly what is missing or changed."""

import errno
import importlib
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import alfbench
from alfbench.files import home
from alfbench.hashing import code_digest
from alfbench.scheduler.schedule import Schedule


@pytest.fixture
def computed(monkeypatch):
    """Runs a suite, and returns the (selector, first episode) of each block that it computed."""
    blocks, record = set(), Schedule.record

    def recording(self, job, outcomes):
        blocks.update((self.methods[t.method].label, job.block.start) for t in outcomes)
        record(self, job, outcomes)

    def run(settings, **options):
        blocks.clear()
        alfbench.run(settings, **options)
        return set(blocks)

    monkeypatch.setattr(Schedule, "record", recording)
    return run


def test_only_new_work_is_done(suite, computed):
    assert computed(suite(episodes=200)) == {("random", 0)}
    assert computed(suite(episodes=200)) == set()
    assert computed(suite(episodes=400)) == {("random", 200)}
    assert computed(suite(episodes=200, selectors=["random", "gmm"])) == {("gmm", 0)}
    changed = suite(episodes=200, selectors=[{"gmm": {"iterations": 2}}, "gmm"])
    assert computed(changed) == {("gmm(iterations=2)", 0)}
    assert computed(suite(episodes=200), fresh=True) == {("random", 0)}


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"queries": 4},
        {"learners": "mahalanobis"},
        {"per_round": 1},
        {"stratification": "full"},
    ],
)
def test_a_changed_setting_is_recomputed(suite, computed, change):
    computed(suite())
    assert computed(suite(**change)) == {("random", 0)}


def test_features_are_known_by_content_and_not_by_path_or_order(suite, computed):
    computed(suite())
    data, order = dict(np.load("blobs.npz")), np.random.default_rng(0).permutation(320)
    before = alfbench.run(suite()).episodes["picks"]
    np.savez("moved.npz", features=data["features"][order], labels=data["labels"][order])
    moved = suite(datasets={"name": "other", "features": "moved.npz"})
    assert computed(moved) == set()
    assert np.array_equal(order[np.stack(alfbench.run(moved).episodes["picks"])], np.stack(before))
    np.savez("blobs.npz", features=data["features"] * 2, labels=data["labels"])
    assert computed(suite()) == {("random", 0)}


def test_editing_a_selector_or_its_helper_reruns_that_selector(suite, computed):
    settings = suite(selectors=["random", "./mine.py"])
    Path("helper.py").write_text("START = 0")
    code = "from helper import START\ndef select(x, n, rng):\n return range(START, START + n)"
    Path("mine.py").write_text(code)
    before = alfbench.run(settings).summary["mean"].tolist()
    Path("mine.py").write_text(code + "\n")
    assert computed(settings) == {("mine", 0)}
    Path("helper.py").write_text("START = 9")
    assert computed(settings) == {("mine", 0)}
    assert alfbench.run(settings).summary["mean"].tolist() != before


def test_an_installed_selectors_hash_follows_its_imports(tmp_path, monkeypatch):
    (tmp_path / "plug").mkdir()
    for name, code in {"a": "from .b import X", "b": "X = 1", "c": ""}.items():
        (tmp_path / "plug" / f"{name}.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    __import__("plug.a"), __import__("plug.c")
    before = code_digest("plug.a")
    (tmp_path / "plug/c.py").write_text("Y = 1")
    importlib.reload(sys.modules["plug.c"])
    assert code_digest("plug.a") == before
    (tmp_path / "plug/b.py").write_text("X = 22")
    assert code_digest("plug.a") == before  # the old code still runs
    importlib.reload(sys.modules["plug.b"])
    assert code_digest("plug.a") != before


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b"", lambda b: b[:-1] + b"\7"])
def test_a_damaged_block_is_recomputed(suite, computed, damage):
    computed(suite(episodes=400))
    [block] = home().glob("store/*/200-400.block")
    block.write_bytes(damage(block.read_bytes()))
    assert computed(suite(episodes=400)) == {("random", 200)}


def test_a_killed_run_keeps_its_blocks_and_resumes_to_the_same_results(suite, computed):
    Path("slow.py").write_text(
        "import os, time\ndef select(x, n, rng):\n"
        " time.sleep(float(os.environ.get('PAUSE', 0)))\n return rng.permutation(len(x))[:n]"
    )
    settings = suite(selectors="./slow.py", episodes=2000)
    Path("s.yaml").write_text(json.dumps(settings))
    script = "import os, alfbench; os.environ['PAUSE'] = '0.002'; alfbench.run('s.yaml')"
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        while process.poll() is None and len(list(home().glob("store/*/[0-9]*.block"))) < 2:
            time.sleep(0.02)
        process.kill()
    assert 0 < len(computed(settings)) <= 8
    resumed = alfbench.run(settings).episodes
    straight = alfbench.run(settings, fresh=True).episodes
    pd.testing.assert_frame_equal(resumed.drop(columns="seconds"), straight.drop(columns="seconds"))


@pytest.mark.parametrize("imported_before", [False, True])
def test_a_helper_in_a_folder_is_tracked_however_it_was_reached(
    suite, monkeypatch, imported_before
):
    Path("code/parts").mkdir(parents=True)
    helper = Path("code/parts/start.py")
    helper.write_text("AT = 0")
    Path("code/mine.py").write_text(
        "import os, sys\nsys.path.insert(0, os.path.dirname(__file__))\nfrom parts import start\n"
        "def select(x, n, rng, unused=0):\n return range(start.AT, start.AT + n)"
    )
    if imported_before:
        monkeypatch.syspath_prepend("code")
        __import__("parts.start")
    settings = suite(selectors=["code/../code/mine.py", {"code/mine.py": {"unused": 1}}])
    before = alfbench.run(settings).summary["mean"]
    helper.write_text("AT = 10")
    after = alfbench.run(settings).summary["mean"]
    assert (sys.modules.pop("parts.start", None) is not None) == imported_before
    sys.modules.pop("parts", None)
    assert after[0] == after[1] != before[0]


def test_results_keep_their_episodes_when_the_folder_is_reused(suite):
    first, _ = alfbench.run(suite()), alfbench.run(suite(selectors="gmm"))
    assert set(first.episodes["selector"]) == {"random"}


def test_a_full_disk_is_named_and_loses_no_finished_block(suite, computed, monkeypatch):
    write = Path.write_bytes

    def room_for_one(path, content):
        if list(home().glob("store/*/0-200.block")):
            write(path, content[:100])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patched:
        patched.setattr(Path, "write_bytes", room_for_one)
        with pytest.raises(OSError, match=r"store: cannot be written \(No space left on device"):
            alfbench.run(suite(episodes=400))
    assert len(list(home().glob("store/*/*"))) == 1
    assert computed(suite(episodes=400)) == {("random", 200)}


def test_two_data_sets_may_each_have_a_selector_of_one_name(suite):
    datasets = []
    for name, start in {"a": 0, "b": 9}.items():
        Path(name).mkdir()
        Path(name, "mine.py").write_text(f"def select(x, n): return range({start}, {start} + n)")
        datasets.append({"name": name, "features": "blobs.npz", "selectors": f"{name}/mine.py"})
    first, second = alfbench.run(suite(datasets=datasets)).episodes.query("episode == 0")["picks"]
    assert not set(first) & set(second)
