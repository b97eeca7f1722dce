"""A user's own folders, the decoded copy, and the `data` commands."""

import os
import shutil
import subprocess
import sys
import tarfile
import tracemalloc
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from alfbench import InputError
from alfbench.data.cifar import cifar10
from alfbench.data.decoded import write_decoded
from alfbench.data.finding import find_dataset
from alfbench.data.images import Dataset, Images
from alfbench.data.parts import Chunk
from alfbench.files import home
from alfbench.hashing import file_digest
from support import command, write_cifar


def paint(*files, colour=None):
    for number, file in enumerate(map(Path, files)):
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (12, 9), colour or (number, 0, 0)).save(file)


def own(split="all", root="mine"):
    return find_dataset("mine", Path(root)).load(Path(root), split)[0]


def test_a_flat_folder_is_dealt_into_splits_and_train_can_be_a_class():
    paint(*(f"mine/wrapper/{name}/1.png" for name in ("a", "B", "c", "d", "e", "train")))
    paint("mine/wrapper/a/more/2.png", "mine/wrapper/cover.png", "mine/.git/f/1.png")
    Path("mine/wrapper/a/loop").symlink_to("..")
    paint("elsewhere/1.png")
    Path("mine/wrapper/linked").symlink_to("../../elsewhere")
    splits = {"train": ["a", "c", "e", "train"], "val": ["b", "linked"], "test": ["d"]}
    assert find_dataset("Mine", Path("mine")).splits == splits
    assert own().pixels.shape == (8, 84, 84, 3)
    assert own("train").class_sizes.tolist() == [2, 1, 1, 1]


def test_split_folders_and_lists_are_kept_as_they_are():
    paint("mine/Base/z/1.png", "mine/meta-test/a/1.png", "mine/meta-test/b/1.png")
    paint("listed/images/1.png", "listed/images/a/2.png", "listed/images/b/2.png")
    Path("listed/train.csv").write_text("filename,label\n1.png,z")
    Path("listed/test.csv").write_text("class_name,image_name\na,2.png\nb,b/2.png")
    assert own("test").digest == own("test", "listed").digest
    assert own().class_names == ("a", "b", "z")
    with pytest.raises(
        InputError, match="mine has no val classes; its splits are train, test, all"
    ):
        own("val")


def test_splits_made_of_links_are_the_users_splits():
    paint(*(f"mine/images/{name}/1.png" for name in "abcde"))
    splits = {"train": ["c", "d"], "val": ["a"], "test": ["b"]}
    for split, names in splits.items():
        Path("mine", split).mkdir()
        for name in names:
            Path("mine", split, name).symlink_to(f"../images/{name}")
    Path("mine/images/c/loop").symlink_to("../..")
    assert find_dataset("mine", Path("mine")).splits == splits
    assert own("train").class_sizes.tolist() == [1, 1]
    Path("mine/test/c").symlink_to("../images/c")
    with pytest.raises(InputError, match="'c' is in both train and test"):
        own()


def test_a_label_is_one_class_however_its_accent_is_stored():
    paint("mine/images/e\u0301.png", "mine/images/2.png")
    rows = "filename\tlabel\n\u00e9.png\tCaf\u00e9\n2.png\tcafe\u0301"
    Path("mine/test.csv").write_text(rows, "utf-8")
    assert own().class_names == ("caf\u00e9",)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["train/Apple/1.png", "test/apple/2.png"], "'apple' is in both train and test of mine"),
        (["train/a/1.png", "extra/b/1.png"], "'extra' is not a split"),
        (["1.png"], "no images in a subfolder per class"),
        ([], "mine: no such folder$"),
    ],
)
def test_an_ambiguous_folder_is_refused(files, message):
    paint(*(f"mine/{file}" for file in files))
    with pytest.raises(InputError, match=message):
        own()


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match="did you mean 'mini-imagenet'"):
        find_dataset("miniImageNet", None)
    with pytest.raises(InputError, match="'fc10' was taken for your own set; did you mean 'fc100'"):
        find_dataset("fc10", Path())


def test_pictures_as_people_save_them():
    grey = Image.new("L", (100, 84), 100)
    pictures = {
        "grey.JPG": grey,
        "cmyk.tif": grey.convert("CMYK"),
        "palette.gif": grey.convert("P"),
        "opaque.png": grey.convert("RGBA"),
        "on_white.png": Image.new("LA", (84, 84), (0, 155)),
        "deep.png": Image.fromarray(np.full((84, 84), 100 * 257, np.uint16)),
    }
    Path("mine/a").mkdir(parents=True)
    for name, picture in pictures.items():
        picture.save(f"mine/a/{name}")
    for name in (".DS_Store", "._grey.JPG", "Thumbs.db"):
        Path("mine/a", name).write_text("not an image")
    assert own().pixels.shape == (6, 84, 84, 3)
    assert (own().pixels == 100).all()


def test_a_photograph_is_stood_upright_and_cut_to_its_middle():
    upright = np.random.default_rng(0).integers(256, size=(104, 84, 3), dtype=np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6  # the camera was on its side
    Path("mine/a").mkdir(parents=True)
    Image.fromarray(np.rot90(upright)).save("mine/a/1.png", exif=exif)
    assert (own().pixels[0] == upright[10:94]).all()


@pytest.mark.parametrize("mode", ["RGBA", "I;16"])
def test_a_transparent_or_deep_picture_is_stood_upright_too(mode):
    upright = np.random.default_rng(0).integers(256, size=(84, 84), dtype=np.uint8)
    turned, exif = np.rot90(upright), Image.Exif()
    exif[0x0112] = 6
    Path("mine/a").mkdir(parents=True)
    picture = Image.fromarray(turned if mode == "RGBA" else turned.astype(np.uint16) * 257)
    picture.convert(mode).save("mine/a/1.png", exif=exif)
    assert (own().pixels[0, ..., 0] == upright).all()


@pytest.mark.parametrize("value", [-1, 65_536])
def test_a_picture_of_more_than_16_bits_is_refused(value):
    Path("mine/a").mkdir(parents=True)
    Image.new("I", (8, 8), value).save("mine/a/1.tif")
    with pytest.raises(InputError, match=r"1\.tif: holds pixels outside 0 to 65,535"):
        own()


def test_a_python_with_no_safe_way_to_unpack_a_tar_gets_a_message(monkeypatch):
    monkeypatch.delattr("tarfile.data_filter")
    Path("set.tar").touch()
    with pytest.raises(InputError, match=r"set\.tar: only Python 3\.11\.4 or later"):
        cifar10.load(Path("set.tar"), "test")


@pytest.mark.parametrize(("offset", "value"), [(8, 1), (10, 9)], ids=["encrypted", "Deflate64"])
def test_a_zip_that_python_cannot_read_gets_a_message(offset, value):
    with zipfile.ZipFile("set.zip", "w") as archive:
        archive.writestr("ship/1.png", b"x")
    content = bytearray(Path("set.zip").read_bytes())
    content[content.find(b"PK\1\2") + offset] = value
    Path("set.zip").write_bytes(content)
    with pytest.raises(InputError, match=r"set\.zip: is encrypted, or compressed in a way"):
        cifar10.load(Path("set.zip"), "test")


def test_a_folder_that_moves_to_another_class_takes_its_label():
    paint(*(f"mine/test/{folder}/1.png" for folder in ("a/s1", "a/s2", "b/s3", "b/s4")))
    assert own("test").class_sizes.tolist() == [2, 2]
    Path("mine/test/b/s3").rename("mine/test/a/s3")
    assert own("test").class_sizes.tolist() == [3, 1]


def test_a_second_load_neither_decodes_nor_hashes_and_writes_do_not_reach_the_disk(monkeypatch):
    paint("mine/a/1.png", "mine/a/2.png", "mine/b/1.png")
    first = own()
    assert first.digest == Images(first.pixels.copy(), first.class_names, first.class_sizes).digest
    monkeypatch.setattr("alfbench.data.pictures.decode", None)
    monkeypatch.setattr("alfbench.data.images.digest", None)
    own().pixels[:] = 9
    assert own().digest == own(root=Path("mine").resolve()).digest == first.digest
    assert own().pixels[..., 1].max() == 0


def test_a_changed_source_is_noticed_and_replaces_the_decoded_copy():
    paint("mine/a/1.bmp", "mine/a/2.bmp")
    digests, before = {own("train").digest}, Path("mine/a/1.bmp").stat()
    paint("mine/a/1.bmp", colour="blue")  # the same size, and then the same date
    os.utime("mine/a/1.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    digests.add(own("train").digest)
    Path("mine/a/2.bmp").unlink()
    digests.add(own("train").digest)
    Path("mine/a").rename("mine/b")
    digests.add(own("train").digest)
    assert len(digests) == 4
    assert len(list((home() / "data/decoded").iterdir())) == 1


@pytest.mark.parametrize("kept", [slice(0), slice(-30), slice(1000, None)])
def test_a_damaged_decoded_copy_is_made_again(kept):
    paint("mine/a/1.png")
    expected = own("train").pixels.copy()
    [file] = (home() / "data/decoded").iterdir()
    file.write_bytes(file.read_bytes()[kept])
    assert (own("train").pixels == expected).all()


def test_decoding_holds_a_small_part_of_the_images():
    rng, names = np.random.default_rng(0), np.repeat(["b", "a"], 50)
    chunks = (
        Chunk(rng.integers(256, size=(100, 32, 32, 3), dtype=np.uint8), names) for _ in [0] * 150
    )
    tracemalloc.start()
    images = write_decoded(Path("big.images"), "", chunks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < images.pixels.nbytes / 8


def test_a_plain_function_gives_the_same_order_as_a_reader():
    content = write_cifar(cifar10, Path("root"), per_class=6)
    plain = Dataset("", cifar10.splits, lambda path: content)
    for split in ("val", "all"):
        assert plain.load(None, split)[0].digest == cifar10.load(Path("root"), split)[0].digest


def test_two_processes_import_at_once_without_torch():
    content = write_cifar(cifar10, Path("root"), per_class=300)
    code = (
        "import sys, atexit; from alfbench import cli; "
        "atexit.register(lambda: print('torch' in sys.modules)); cli.main()"
    )
    arguments = [sys.executable, "-c", code, "data", "import", "cifar10", "root"]
    processes = [subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [process.communicate()[0].split()[-1] for process in processes] == ["False"] * 2
    assert [process.returncode for process in processes] == [0, 0]
    assert len(list((home() / "data/decoded").iterdir())) == 3
    plain = replace(cifar10, read=lambda path: content)
    assert cifar10.load(Path("root"), "all")[0].digest == plain.load(None, "all")[0].digest


def test_an_import_is_the_default_and_outlives_its_source(capsys):
    paint(*(f"photos/{name}/1.png" for name in "abcd"))
    expected = own(root="photos").digest
    assert command("data", "import", "Birds", "photos") == 0
    assert "train: 2 images in 2 classes, 1 each" in capsys.readouterr().out
    shutil.rmtree("photos")
    assert find_dataset("birds", None).load(None, "all")[0].digest == expected
    assert command("data") == 0
    assert f"imported from {Path('photos').resolve()}" in capsys.readouterr().out

    shutil.rmtree(home() / "data/decoded")
    with pytest.raises(InputError, match="birds was imported from here, and it is gone"):
        find_dataset("birds", None).load(None, "test")
    assert command("data", "forget", "birds") == 0
    assert command("data", "forget", "birds") == 2


def test_a_failed_import_leaves_the_earlier_one(capsys):
    write_cifar(cifar10, Path("root"), per_class=6)
    offline = replace(cifar10, read=replace(cifar10.read, downloads=()))
    assert command("data", "import", "cifar10", "root", "--split", "test") == 0
    assert "lack the official 6000 images: 'ship' has 6" in capsys.readouterr().err
    paint("bad/ship/1.png", "bad/truck/1.png")
    with tarfile.open("bad.tar", "w") as archive:
        archive.add("bad")
    assert command("data", "import", "cifar10", "bad.tar", "--split", "test") == 2
    assert f"{Path('bad.tar/bad/ship/1.png')}: is 12×9, not 32×32" in capsys.readouterr().err
    assert command("data", "import", "../up", "bad") == 2
    assert len(offline.load(None, "train")[0].pixels) == 36
    assert not list(home().glob(".*"))


def test_check_reports_one_image_under_two_names(capsys):
    paint(*(f"mine/train/a/{number}.png" for number in range(30)))
    paint("mine/train/a/copy.bmp", colour=(7, 0, 0))
    paint("mine/test/b/leak.png", colour=(9, 0, 0))
    assert command("data", "check", "mine", "mine") == 0
    report = capsys.readouterr().out.replace(os.sep, "/")
    assert "duplicated images: 2, of which 1 cross splits" in report
    assert "mine/train/a/7.png (train) = mine/train/a/copy.bmp (train)" in report
    assert "mine/train/a/9.png (train) = mine/test/b/leak.png (test)" in report


def test_check_compares_checksums_and_counts(capsys, monkeypatch):
    write_cifar(cifar10, Path(), per_class=6)
    meta = Path(cifar10.read.folder, "batches.meta")
    monkeypatch.setitem(cifar10.read.checksums, meta.name, file_digest(meta))
    assert command("data", "check", "cifar10", ".") == 1
    report = capsys.readouterr().out
    assert "checksums verified: batches.meta\n" in report
    assert "test_batch: its checksum is not the official one" in report
    assert "2 of 2 val classes lack the official 6000 images" in report
