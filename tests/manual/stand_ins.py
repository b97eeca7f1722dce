"""Small stand-ins for the downloads, and for the files that a page takes its reader to have."""

import csv
import pickle
import re
import shutil
import tarfile
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import alfbench
from alfbench.data.cifar import cifar10, cifar100
from alfbench.data.imagenet import mini_imagenet
from alfbench.user_code import execute
from alfbench_baselines.backbones.conv4 import conv_blocks
from alfbench_baselines.learners.protonet import protonet
from manual.pages import ROOT
from support import write_cifar

CIFAR_PER_CLASS = 120  # enough for the default pool and queries
MINI_PER_CLASS = 20  # enough to train on
SELECTOR = """\
def select(features, budget, rng):
    return rng.choice(len(features), budget, replace=False)
"""
SUITE = {"datasets": "fc100", "learners": "protonet", "selectors": ["random", "gmm"]}


def write_downloads(folder):
    """Under the official files' names, so that alfbench takes them for fetched."""
    for dataset in (cifar10, cifar100):
        write_cifar(dataset, folder, CIFAR_PER_CLASS)
        [download], unpacked = dataset.read.downloads, folder / dataset.read.folder
        with tarfile.open(folder / download.name, "w:gz", compresslevel=0) as archive:
            archive.add(unpacked, unpacked.name)
        shutil.rmtree(unpacked)
    _mini_imagenet(folder)


def write_those_named(text):
    """Those that `text` names, unless the page makes them itself."""
    for name in re.findall(r"[\w~][\w./-]*", re.sub(r"--out \S+", "", text)):
        if name in _WRITERS and not (path := Path(name).expanduser()).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            _WRITERS[name](path)


def fill_in_labels():
    for path in Path().glob("*/picks-*.csv"):
        header, *rows = csv.reader(path.read_text("utf-8-sig").splitlines())
        rows = [(name, label or "abc"[row % 3]) for row, (name, label) in enumerate(rows)]
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])


def _noise(count, side, seed):
    return np.random.default_rng(seed).integers(256, size=(count, side, side, 3), dtype=np.uint8)


def _mini_imagenet(folder):
    folder.mkdir(exist_ok=True)
    for seed, download in enumerate(mini_imagenet.read.downloads):
        names = mini_imagenet.classes(download.split)
        rows = np.arange(len(names) * MINI_PER_CLASS).reshape(len(names), -1)
        classes = dict(zip(names, rows.tolist(), strict=True))
        content = {"image_data": _noise(rows.size, 84, seed), "class_dict": classes}
        (folder / download.name).write_bytes(pickle.dumps(content))


def _photos(folder, classes=8, per_class=10):
    for number, pixels in enumerate(_noise(classes * per_class, 40, seed=0)):
        path = folder / f"kind-{number % classes}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)


def _features(path):
    labels = np.repeat(np.arange(8), 130)
    np.savez(path, features=np.random.default_rng(0).normal(size=(len(labels), 8)), labels=labels)


def _own_weights(path):
    module, _ = execute(path.with_suffix(".py"))
    torch.save(module.backbone().state_dict(), path)


def _learn2learn_cnn4(path):
    weights = {"classifier.weight": torch.zeros(5, 128), "classifier.bias": torch.zeros(5)}
    for key, value in conv_blocks(32).state_dict().items():
        block, layer, name = key.split(".")
        weights[f"features.{block}.{'conv' if layer == '0' else 'normalize'}.{name}"] = value
    torch.save(weights, path)


def _results(path, **changes):
    alfbench.run(SUITE | {"name": path.name} | changes, out=path)


_WRITERS = {
    "suites/mini.yaml": lambda path: shutil.copy(ROOT / path, path),
    # A file comes before the bundled suite of its name. Each shard of this one needs an episode.
    "mini": lambda path: path.write_text(str(SUITE | {"episodes": 10})),
    "suite.yaml": lambda path: path.write_text(str(SUITE)),
    "mine.py": lambda path: path.write_text(SELECTOR),
    "my_selector.py": lambda path: path.write_text(SELECTOR),
    "mine.npz": _features,
    "mine.pt": _own_weights,
    "cnn4.pth": _learn2learn_cnn4,
    "mine.safetensors": partial(
        shutil.copy, protonet.bundled / "fc100-protonet-stratified.safetensors"
    ),
    "photos": _photos,
    "~/photos/birds": _photos,
    "~/data/mini": _mini_imagenet,
    "results/mini": _results,
    "results/a": _results,
    "results/b": partial(_results, selectors="coreset"),
}
