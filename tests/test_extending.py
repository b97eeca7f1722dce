"""The package in docs/extending.md, laid out as an installer would, and used as the page says."""

import re
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.neighbors import KNeighborsClassifier

from alfbench import Chunk, Dataset, Found, Reader, registry
from support import command

PAGE = (Path(__file__).parents[1] / "docs/extending.md").read_text("utf-8")
FILES = dict(re.findall(r"```\w+\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))
ENTRIES = "my_package-1.0.dist-info/entry_points.txt"
[COMMANDS] = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    Path("my_package").mkdir()
    for name, text in FILES.items():
        Path(name).write_text(text)
    project = tomllib.loads(FILES["pyproject.toml"])["project"]
    (info := Path("my_package-1.0.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: {name}\nVersion: {version}\n".format_map(project))
    (info / "entry_points.txt").write_text(
        "".join(
            f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in entries.items())
            for group, entries in project["entry-points"].items()
        )
    )
    monkeypatch.syspath_prepend(tmp_path)
    registry.registered.cache_clear()
    yield
    registry.registered.cache_clear()
    for name in [name for name in sys.modules if name.partition(".")[0] == "my_package"]:
        del sys.modules[name]


def test_the_examples_use_only_public_names():
    assert set(re.findall(r"(?:from|import) (alfbench\S*)", "".join(FILES.values()))) == {
        "alfbench"
    }


def test_the_commands_list_check_and_run_all_three(capsys):
    for line in COMMANDS.splitlines():
        assert command(*line.split()[1:]) == 0, line
    assert {"spread", "neighbour", "stripes"} <= set(capsys.readouterr().out.split())
    assert not any(command("list", kind) for kind in ("selectors", "learners", "datasets"))
    shown = capsys.readouterr().out
    for summary in ("Evenly spaced", "The nearest labelled example", "Noisy stripes"):
        assert summary in shown
    summary = pd.read_csv("results/mine/summary.csv")
    assert set(summary["dataset"] + ", " + summary["learner"]) == {"stripes, pixels+neighbour"}
    means = summary.groupby("selector")["mean"].mean()
    assert 40 < means["spread(trim=0.1)"] < means["oracle-single"]  # chance is 20


def test_the_head_agrees_with_scikit_learn_and_rules_out_a_class_without_a_label():
    support, queries = torch.randn(2, 3, 12, 4, generator=torch.Generator().manual_seed(0))
    labels = torch.arange(12).repeat(3, 1) % 3
    logits = registry.load("learner", "neighbour").head().logits(support, labels, queries, 4)
    assert logits[..., 3].isneginf().all()
    for episode in range(3):
        peer = KNeighborsClassifier(1).fit(support[episode], labels[episode])
        assert logits[episode].argmax(1).tolist() == peer.predict(queries[episode]).tolist()


def test_a_data_set_may_have_only_test_classes(monkeypatch):
    module = import_module("my_package.stripes")
    dataset = Dataset("", {"test": module.SPLITS["test"]}, module.read, side=16)
    monkeypatch.setattr(module, "stripes", dataset)
    assert command("run", "mine.yaml", "--dry-run") == 0


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("my_package/stripes.py", "np.uint8", "float", "must be uint8 of shape (960, 16, 16, 3)"),
        ("my_package/stripes.py", "side=16", "side=32", "not uint8 of shape (960, 16, 16, 3)"),
        ("my_package/stripes.py", "    y, x", "    path.name\n    y, x", "without a `path`"),
        (ENTRIES, ":neighbour", ":Neighbour", "must be an instance of alfbench.Learner"),
        (ENTRIES, ":spread", "", "must be a function"),
        (ENTRIES, "spread =", "gmm =", "are both the selector 'gmm'"),
    ],
)
def test_a_mistake_is_named(file, old, new, message, capsys):
    Path(file).write_text(Path(file).read_text().replace(old, new))
    assert command("run", "mine.yaml") == 2
    assert message in capsys.readouterr().err


class FilePerClass(Reader):
    def find(self, folder, split):
        files = [folder / f"{name}.npy" for name in split.classes]

        def chunks():
            for file in files:
                yield Chunk(pixels := np.load(file), np.repeat(file.stem, len(pixels)))

        return Found(files, chunks)


def test_a_reader_can_be_imported_and_checked_and_gives_the_same_images(monkeypatch):
    module = import_module("my_package.stripes")
    (pixels, names), [plain] = module.read(None), module.stripes.load(None, "test")
    Path("copy").mkdir()
    for name in set(names):
        np.save(f"copy/{name}.npy", pixels[names == name])
    monkeypatch.setattr(module, "stripes", Dataset("", module.SPLITS, FilePerClass(), side=16))
    assert command("data", "import", "stripes", "copy") == 0
    assert command("data", "check", "stripes") == 0
    [decoded] = module.stripes.load(Path("copy"), "test")
    assert np.array_equal(decoded.pixels, plain.pixels)
