"""Readers, on files written here in the official layouts."""

import hashlib
import os
import pickle
import re
import tarfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

import alfbench
from alfbench import InputError
from alfbench.data.banks import read_bank, write_bank
from alfbench.data.cifar import cifar10, cifar100, fc100
from alfbench.data.download import Download
from alfbench.data.imagenet import mini_imagenet
from alfbench.data.images import Dataset
from alfbench.data.pickles import read_pickle
from alfbench.data.svhn import svhn
from alfbench.files import home
from support import command, write_cifar


@pytest.mark.parametrize("dataset", [fc100, cifar10, cifar100])
def test_every_layout_gives_the_same_images(dataset):
    pixels, names = write_cifar(dataset, Path("root"), per_class=6)
    with tarfile.open("copy.tar.gz", "w:gz") as archive:
        archive.add(Path("root", dataset.read.folder), dataset.read.folder)
    for number, (image, name) in enumerate(zip(pixels, names, strict=True)):
        folder = Path("folders", "test" if number % 7 else "train", name.title())
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).convert("RGBA").save(folder / f"{-number}.PNG")
    (folder / "._0.png").write_text("not an image")

    places = ("root", f"root/{dataset.read.folder}", "copy.tar.gz", "folders")
    images, *others = (dataset.load(Path(place), "test")[0] for place in places)
    assert {other.digest for other in others} == {images.digest}
    first = pixels[names == dataset.classes("test")[0]]
    assert {image.tobytes() for image in images.pixels[:6]} == {image.tobytes() for image in first}


def test_split_sizes():
    sizes = [
        [len(d.classes(s)) for s in ("train", "val", "test")] for d in (fc100, cifar100, cifar10)
    ]
    assert sizes == [[60, 20, 20], [80, 10, 10], [6, 2, 2]]


def test_svhn_has_its_image_axis_last_and_calls_zero_ten():
    labels = np.arange(1, 11)
    pixels = np.broadcast_to(labels.astype(np.uint8), (32, 32, 3, 10))
    for name in ("train", "test"):
        savemat(f"{name}_32x32.mat", {"X": pixels, "y": labels[:, None]})
    [images] = svhn.load(Path(), "all")
    assert images.pixels.shape == (20, 32, 32, 3)
    assert images.pixels[::2, 0, 0, 0].tolist() == [10, *range(1, 10)]


class Handler(SimpleHTTPRequestHandler):
    """Under /short/, it promises more than it sends."""

    def translate_path(self, path):
        return super().translate_path(path.removeprefix("/short"))

    def send_header(self, keyword, value):
        cut = keyword == "Content-Length" and self.path.startswith("/short/")
        super().send_header(keyword, f"{value}0" if cut else value)


@pytest.fixture
def url(tmp_path):
    """Where c.tar.gz is served, on this machine."""
    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/c.tar.gz"
        server.shutdown()


def test_a_download_is_checked_then_kept_and_read(url):
    write_cifar(cifar10, Path(), per_class=6)
    with tarfile.open("c.tar.gz", "w:gz") as archive:
        archive.add(cifar10.read.folder)
    md5 = hashlib.md5(Path("c.tar.gz").read_bytes())
    reader = replace(cifar10.read, downloads=(Download(url, md5.hexdigest()),))
    served = replace(cifar10, read=reader)
    assert len(served.load(None, "test")[0].pixels) == 12
    Path("c.tar.gz").unlink()
    assert len(served.load(None, "all")[0].pixels) == 60


@pytest.mark.parametrize("content", [b"<html>Too many downloads</html>", b"\x1f\x8b\x08\0\0\0"])
def test_a_web_page_or_a_stump_is_never_taken_for_the_archive(url, content):
    Path("c.tar.gz").write_bytes(content)
    with pytest.raises(InputError, match=r"checksum is wrong.*by hand"):
        Download(url, cifar10.read.downloads[0].checksum).fetch()
    assert not list((home() / "data").iterdir())
    with pytest.raises(InputError, match="not a whole tar archive"):
        cifar10.load(Path("c.tar.gz"), "test")


def test_a_download_without_a_checksum_must_be_whole_and_no_web_page(url):
    with pytest.raises(InputError, match="404"):
        Download(url).fetch()
    Path("c.tar.gz").write_text("<html>Quota exceeded</html>")
    with pytest.raises(InputError, match="it is a web page"):
        Download(url).fetch()
    Path("c.tar.gz").write_text("the start of a file")
    with pytest.raises(InputError, match="cut short"):
        Download(url.replace("/c.", "/short/c.")).fetch()
    assert not list((home() / "data").iterdir())


def test_the_download_command_fetches_only_what_the_split_needs(url, monkeypatch, capsys):
    labels = list(range(20))
    content = {"data": np.zeros((20, 84, 84, 3), np.uint8), "labels": labels}
    Path("mini-imagenet-cache-test.pkl").write_bytes(pickle.dumps(content))
    reader = mini_imagenet.read
    here = tuple(replace(d, url=url.replace("c.tar.gz", d.name)) for d in reader.downloads)
    served = replace(mini_imagenet, read=replace(reader, downloads=here))
    monkeypatch.setattr("alfbench.data.finding.find_dataset", lambda *_: served)
    assert command("data", "download", "mini-imagenet", "--split", "test") == 0
    assert "test: 20 images in 20 classes" in capsys.readouterr().out
    (home() / "data/mini-imagenet-cache-test.pkl").unlink()
    Path("mini-imagenet-cache-test.pkl").unlink()
    assert served.load(None, "test")[0].class_sizes.sum() == 20


def test_an_archive_cannot_write_outside_its_folder():
    Path("note").write_text("hello")
    with tarfile.open("copy.tar", "w") as archive:
        archive.add("note", "../escaped")
    with pytest.raises(InputError, match="not a whole tar archive"):
        cifar10.load(Path("copy.tar"), "test")
    assert not list(Path().rglob("escaped"))


def test_a_pickle_cannot_run_code():
    class Intruder:
        def __reduce__(self):
            return os.mkdir, ("intruded",)

    Path("batch").write_bytes(pickle.dumps({"data": Intruder()}))
    with pytest.raises(InputError, match=r"asks to run \w+\.mkdir"):
        read_pickle(Path("batch"))
    assert not Path("intruded").exists()


def test_a_corrupt_image_is_named():
    for name in ("ship", "truck"):
        Path("images", name).mkdir(parents=True)
        Path("images", name, "7.png").write_text("oops")
    with pytest.raises(InputError, match=r"7\.png: not a readable image"):
        cifar10.load(Path("images"), "test")


def test_a_class_in_two_splits_is_refused_and_a_shared_number_is_not(suite):
    with pytest.raises(InputError, match="'apple' is in both"):
        Dataset("", {"train": ["apple"], "val": [], "test": ["apple"]}, cifar10.read)
    data = np.load("blobs.npz")
    np.savez(
        "named.npz",
        features=data["features"],
        labels=np.array([*"bcdefgh", "apple"])[data["labels"]],
    )
    np.savez("other.npz", features=data["features"] + 1, labels=data["labels"])
    np.savez("apples.npz", features=data["features"], labels=["Apple"] * 320)
    with pytest.raises(InputError, match="'apple' is in both"):
        alfbench.plan(
            suite(datasets={"name": "a", "features": "named.npz", "validation": "apples.npz"})
        )
    numbered = {"name": "a", "features": "blobs.npz", "validation": "other.npz"}
    assert not alfbench.run(suite(datasets=numbered, selectors="probcover")).failures


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": [[1.0]], "labels": [0]}, "has no array `features`, only x, labels"),
        ({"features": [1.0, 2], "labels": [0, 1]}, "must be numbers of shape (n, d)"),
        ({"features": [[1.0], [2]], "labels": [0]}, "`labels` must have shape (2,)"),
        ({"features": [[1.0], [np.nan]], "labels": [0, 1]}, "row 1 of `features` holds NaN"),
        ({"features": [[1e30], [0]], "labels": [0, 1]}, "rescale it"),
        ({"features": [[1.0], [2]], "labels": [0, np.nan]}, "the label of row 1 is NaN"),
        ({"features": [[1.0]], "labels": np.array(["a"], object)}, "save labels with .astype(str)"),
        ({"features": [[1.0]], "labels": [0], "alfbench": '{"format": 2}'}, "a later alfbench"),
    ],
)
def test_bad_features_files(arrays, message):
    np.savez("bad.npz", **arrays)
    with pytest.raises(InputError, match=re.escape(message)):
        read_bank(Path("bad.npz"))


def test_a_compact_bank_is_within_half_a_step_and_keeps_its_order():
    features = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32) * [1, 100, 0, 1e-3]
    write_bank(Path("b.npz"), features, np.repeat(["a", "b"], 25), {}, compact=True)
    error = np.abs(read_bank(Path("b.npz")).features - features)
    assert (error <= np.ptp(features, axis=0) / 509).all()
