"""The few-shot sets, on files written here in the layouts that their users have."""

import pickle
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from alfbench import InputError
from alfbench.data import cub as cub_module
from alfbench.data.cifar import cifar_fs, fc100
from alfbench.data.cub import cub
from alfbench.data.finding import dataset_names, find_dataset
from alfbench.data.imagenet import mini_imagenet, tiered_imagenet
from alfbench.data.omniglot import omniglot
from support import write_cifar


def sample(dataset, split="val"):
    """Two images per class, shuffled; each one's class, and its number from 64 up."""
    rng, classes = np.random.default_rng(0), np.array(dataset.classes(split))
    labels = rng.permutation(np.repeat(np.arange(len(classes)), 2))
    pixels = rng.integers(256, size=(len(labels), 1, dataset.side, 3), dtype=np.uint8)
    return pixels.repeat(dataset.side, 1), classes[labels], (labels + 64).tolist()


def dump(path, content, protocol=2):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(pickle.dumps(content, protocol))


def save(path, image):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, "PNG")


def assert_holds(dataset, places, pixels, names):
    loaded = [dataset.load(Path(place), "val")[0] for place in places]
    assert len({images.digest for images in loaded}) == 1
    labels = np.repeat(loaded[0].class_names, loaded[0].class_sizes)
    expected = sorted(zip(names, map(bytes, pixels), strict=True))
    assert sorted(zip(labels, map(bytes, loaded[0].pixels), strict=True)) == expected


def test_every_set_is_registered_under_its_own_name_with_the_standard_split():
    sets = {name: find_dataset(name.upper(), None) for name in dataset_names()}
    assert all(name == dataset.name for name, dataset in sets.items())
    expected = {
        "mini-imagenet": (64, 16, 20, 84),
        "tiered-imagenet": (351, 97, 160, 84),
        "cifar-fs": (64, 16, 20, 32),
        "cub": (100, 50, 50, 84),
        "omniglot": (1028, 172, 423, 28),
    }
    for name, sizes in expected.items():
        assert (*map(len, sets[name].splits.values()), sets[name].side) == sizes
    assert cifar_fs.classes("all") == fc100.classes("all")
    assert cub.classes("test") == cub.classes("all")[3::4]


def test_every_form_of_mini_imagenet_gives_the_same_images():
    pixels, names, labels = sample(mini_imagenet)
    rows = defaultdict(list)
    for row, name in enumerate(names.tolist()):
        rows[name].append(row)
        save(f"lists/images/{row}.jpg", pixels[row])
        save(f"folders/val/{name}/{row}.JPG", pixels[row])
    dump("l2l/mini-imagenet-cache-validation.pkl", {"image_data": pixels, "class_dict": rows})
    as_bytes = {name.encode(): members for name, members in rows.items()}
    dump("ren/a/mini-imagenet-cache-val.pkl", {b"image_data": pixels, b"class_dict": as_bytes}, 5)
    numbers = dict(zip(names.tolist(), labels, strict=True))
    content = {"data": pixels, "labels": labels, "catname2label": numbers}
    dump("mon/miniImageNet_category_split_val.pickle", content)
    dump("mon/miniImageNet_category_split_train_phase_val.pickle", "other classes")

    lines = [f"{row}.jpg,{name}" for row, name in enumerate(names)]
    Path("lists/val.csv").write_text("\n".join(["filename,label", *lines]))
    shutil.copytree("lists/images", "saved/images")
    Path("saved/split").mkdir()
    saved = "\r\n".join(["\ufeffFileName, Label", ",", *map(str.upper, lines), "", ""])
    Path("saved/split/Val.CSV").write_bytes(saved.replace(",", ";").encode())
    Path("folders/images").mkdir()  # emptied by the script that made the folders
    shutil.copy("lists/val.csv", "folders")
    shutil.make_archive("packed", "zip", ".", "mon")
    places = ("l2l", "ren", "mon", "lists", "saved", "folders", "packed.zip")
    assert_holds(mini_imagenet, places, pixels, names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.png,n01855672", "header must be `filename,label`"),
        ("filename,label\n\nb.png,n01855672", r"val\.csv:3: .*holds no image 'b\.png'"),
        ("filename,label\na.png", "csv:2: needs both"),
        ("filename,label\na.png,x\na.png,y", "csv:3: 'a.png' is already listed on line 2"),
        ("filename,label\na.png,n01532829", "'n01532829', which is not among the val classes"),
        ("filename,label\na.png,n01855672", "holds no image of class 'n02091244'"),
    ],
)
def test_a_bad_list(text, message):
    save("images/a.png", np.zeros((84, 84), np.uint8))
    Path("val.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        mini_imagenet.load(Path(), "val")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c | {"data": c["data"] / 255}, "do not run from 0 to 255"),
        (lambda c: c | {"data": c["data"].transpose(0, 3, 1, 2)}, r"shape \(3, 32, 32\)"),
        (lambda c: c | {"labels": c["labels"][1:]}, "40 images and 39 labels"),
        (lambda c: c | {"labels": [0] * 39 + [1]}, "holds 2 classes, and the val split has 20"),
        (lambda c: {"data": c["data"]}, "lacks the key 'labels'"),
        (lambda c: [c], "not a dictionary"),
    ],
)
def test_a_bad_pickle(change, message):
    pixels, _, labels = sample(fc100)
    dump("FC100_val.pickle", change({"data": pixels, "labels": labels}))
    with pytest.raises(InputError, match=rf"FC100_val\.pickle: .*{message}"):
        fc100.load(Path(), "val")


def test_a_web_page_saved_as_a_pickle_is_called_that():
    Path("mini-imagenet-cache-val.pkl").write_text("\n<!DOCTYPE html>")
    with pytest.raises(InputError, match="it is a web page"):
        mini_imagenet.load(Path(), "val")


def test_every_form_of_tiered_imagenet_gives_the_same_images(monkeypatch):
    monkeypatch.setattr("alfbench.data.parts.CHUNK", 50)
    pixels, names, labels = sample(tiered_imagenet)
    pngs = []
    for row, name in enumerate(names):
        save(file := Path(f"folders/val/{name}/{row}.png"), pixels[row])
        pngs.append(np.frombuffer(file.read_bytes(), np.uint8)[:, None])
    for start in ("l2l/tiered-imagenet/", "zenodo/tiered-imagenet-"):
        dump(f"{start}val_images_png.pkl", pngs, 4)
        dump(f"{start}val_labels.pkl", {"label_specific": np.array(labels)})
    dump("ren/val_labels.pkl", {"label_specific": labels})
    np.savez("ren/val_images.npz", images=pixels[..., ::-1])
    dump("mon/val_labels.pkl", {"labels": labels})
    np.savez_compressed("mon/val_images.npz", images=pixels)
    assert_holds(tiered_imagenet, ("folders", "l2l", "zenodo", "ren", "mon"), pixels, names)

    dump("zenodo/tiered-imagenet-val_images_png.pkl", [*pngs[:-1], pngs[-1][:60]], 4)
    with pytest.raises(InputError, match=r"png\.pkl, image 193: not a readable image"):
        tiered_imagenet.load(Path("zenodo"), "val")
    Path("mon/val_images.npz").write_bytes(Path("mon/val_images.npz").read_bytes()[:999])
    with pytest.raises(InputError, match=r"val_images\.npz: not tieredImageNet's images"):
        tiered_imagenet.load(Path("mon"), "val")


@pytest.mark.parametrize(("dataset", "stem"), [(fc100, "FC100"), (cifar_fs, "CIFAR_FS")])
def test_a_split_of_cifar100_from_its_own_files(dataset, stem):
    pixels, names = write_cifar(dataset, Path("official"), per_class=2)
    kept = np.isin(names, dataset.classes("val"))
    pixels, names = pixels[kept], names[kept]
    labels = np.searchsorted(dataset.classes("all"), names).tolist()
    dump(f"pickles/{stem}/{stem}_val.pickle", {b"data": pixels, b"labels": labels})
    Path("l2l/cifarfs/cifar100/splits/bertinetto").mkdir(parents=True)
    for row, name in enumerate(names):
        for folder in ("cifar100/data", "processed/val"):
            save(f"l2l/cifarfs/{folder}/{name}/{row}.png", pixels[row])
    assert_holds(dataset, ("official", "pickles", "l2l", "l2l/cifarfs"), pixels, names)


def test_cub_is_cropped_as_by_chen_and_its_masks_and_older_edition_are_kept_out(monkeypatch):
    from torchvision import transforms

    picture = np.random.default_rng(0).integers(256, size=(50, 130, 3), dtype=np.uint8)
    few = replace(cub, splits={"test": cub.classes("test")[:2]})
    for name in few.classes("test"):
        for kind in ("images", "segmentations"):
            save(f"cubirds200/CUB_200_2011/{kind}/{name.title()}/a.jpg", picture)
    [images] = few.load(Path(), "test")
    resize = transforms.Resize((96, 96), transforms.InterpolationMode.LANCZOS)
    assert images.class_sizes.tolist() == [1, 1]
    assert (images.pixels[0] == transforms.CenterCrop(84)(resize(Image.fromarray(picture)))).all()

    monkeypatch.setattr(cub_module, "_IMAGES_OF_2010", 2)
    with pytest.raises(InputError, match="CUB-200 of 2010"):
        few.load(Path(), "test")


def test_omniglot_is_white_on_black_from_its_folders_or_its_zips():
    few = replace(omniglot, splits={"test": ["greek/character01", "latin/character01"]})
    drawing = np.ones((105, 105), bool)
    drawing[:, :30] = False
    for part, alphabet in (("images_background", "Greek"), ("images_evaluation", "Latin")):
        save(f"omniglot-py/{part}/{alphabet}/character01/0001_01.png", drawing)
        save(f"omniglot-py/{part}/{alphabet}/character01/rot090/0001_01.png", drawing.T)
        shutil.make_archive(f"zips/{part}", "zip", "omniglot-py", part)
    [images], [zipped] = (few.load(Path(place), "test") for place in ("omniglot-py", "zips"))
    assert images.digest == zipped.digest
    assert images.pixels.shape == (2, 28, 28, 3)
    assert (images.pixels[:, :, :4] == 255).all()
    assert not images.pixels[:, :, 12:].any()
    assert 0 < images.pixels[0, 0, 7, 0] < 255  # grey at the edge: not resized as one bit

    for number in range(20):
        save(f"omniglot-py/again/Greek/character01/{number}.png", drawing)
    with pytest.raises(InputError, match=r"has 21 images in .*again.* at most 20"):
        few.load(Path("omniglot-py"), "test")
