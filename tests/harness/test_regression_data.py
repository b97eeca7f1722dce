"""The regression sets: two on files written here in Bosch's layouts, and alfbench's own."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

from alfbench import InputError
from alfbench.data.cifar import fc100
from alfbench.data.images import Images
from alfbench.data.pose import alfbench_pose, rotated
from alfbench.data.shapenet import SEEN, UNSEEN, distractor, shapenet1d
from support import write_cifar

SPLITS = ("train", "val", "intra", "test")


def write_distractor(views=3):
    """A view is white but for one grey pixel, at its target."""
    rng, names = np.random.default_rng(0), []
    Path("root/distractor").mkdir(parents=True)
    for position, (wnid, category) in enumerate((SEEN | UNSEEN).items()):
        objects = np.empty((1 + position % 3, views, 4), object)
        for number, view in np.ndindex(objects.shape[:2]):
            x, y = rng.integers(128, size=2)
            image = np.ones((128, 128, 1), np.float32)
            image[y, x] = 0.5
            for field, value in enumerate((image, wnid, view, np.array([x, y], float))):
                objects[number, view, field] = value
        np.save(f"root/distractor/{wnid}_multi.npy", objects)
        names += [f"{category}/{number:04}" for number in range(len(objects)) if wnid in SEEN]
    return names


def test_distractor_is_inverted_keeps_its_targets_and_has_the_papers_intra_split():
    joined = write_distractor()
    train, val, intra, test = distractor.load(Path("root"), *SPLITS)
    np.random.RandomState(42).shuffle(joined)
    assert len(joined) == 19
    assert list(intra.class_names) == sorted(joined[15:18])
    assert sorted(train.class_names + val.class_names) == sorted(joined[:15])
    assert len(val.class_names) == 2
    assert {name.split("/")[0] for name in test.class_names} == {"sofa", "ship"}

    for images in (train, test.first(2), *distractor.load(Path("root"), "all")):
        assert images.pixels.shape[1:] == (128, 128, 1)
        assert np.unique(images.pixels).tolist() == [0, 255 - 127]
        _, y, x, _ = np.nonzero(images.pixels)
        assert images.targets.dtype == np.float32
        assert images.targets.tolist() == np.stack([x, y], 1).tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"\x93NUMPY", "not a category of Distractor"),
        (None, "holds no file 04256520_multi.npy"),
    ],
)
def test_a_bad_category_file_is_named(content, message):
    write_distractor(views=1)
    file = Path("root/distractor/04256520_multi.npy")
    file.write_bytes(content) if content else file.unlink()
    with pytest.raises(InputError, match=message):
        distractor.load(Path("root"), "test")


def write_shapenet1d(name, objects, scale=1):
    """A view's brightness is its angle, in 200ths of a turn."""
    levels = np.random.default_rng(objects).integers(200, size=(objects, 4))
    images = [np.full((4, 128, 128), row[:, None, None], np.uint8) for row in levels]
    poses = np.stack([np.zeros(levels.shape), levels / 200 * scale], -1).tolist()
    Path(f"{name}.pkl").write_bytes(pickle.dumps((images, poses)))


def test_shapenet1d_gives_degrees_and_carves_validation_out_of_training():
    for name, objects in (("train_data_large", 20), ("val_data", 3), ("test_data", 5)):
        write_shapenet1d(name, objects)
    splits = shapenet1d.load(Path(), *SPLITS)
    assert [len(images.class_names) for images in splits] == [18, 2, 3, 5]
    assert len({name for images in splits for name in images.class_names}) == 28
    for images in splits:
        assert images.targets == pytest.approx(images.pixels[:, 0, 0] * 1.8)

    write_shapenet1d("test_data", 5, scale=360)
    with pytest.raises(InputError, match=r"test_data\.pkl: .*not fractions of a turn"):
        shapenet1d.load(Path(), "test")


def test_targets_are_part_of_the_digest():
    parts = np.zeros((1, 2, 2, 1), np.uint8), ("a",), np.array([1])
    targets = (None, np.float32([[0]]), np.float32([[1]]))
    assert len({Images(*parts, target).digest for target in targets}) == 3


def test_rotation_agrees_with_scipy_inside_the_disc_and_is_black_outside():
    image = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    disc = np.hypot(*(np.indices((32, 32)) - 15.5)) <= 15.5
    views = rotated(image[None], np.arange(360)[None])[0]
    assert not views[:, ~disc].any()
    assert (views[90][disc] == np.rot90(image)[disc]).all()
    for angle in range(0, 360, 7):
        expected = ndimage.rotate(image.astype(float), angle, reshape=False, order=1)
        assert np.abs(views[angle] - expected)[disc].max() < 1.5


def test_a_pose_target_is_the_rotation_plus_an_offset_of_the_objects_own():
    pixels, names = write_cifar(fc100, Path("cifar"), per_class=4)
    splits = dict(zip(SPLITS, alfbench_pose.load(Path("cifar"), *SPLITS), strict=True))
    for split, images in splits.items():
        categories = [name.split("/")[0] for name in images.class_names]
        assert categories == fc100.classes("test" if split == "test" else "train")
        assert set(images.class_sizes) == {36}
        assert 0 <= images.targets.min() < images.targets.max() < 360

    # Find each view among all rotations of all images of its category.
    every_angle = np.tile(np.arange(360), (4, 1))
    turned = rotated(pixels[names == "apple"], every_angle)
    known = {turned[place].tobytes(): place for place in np.ndindex(4, 360)}
    sources, offsets = set(), set()
    for images in (splits["train"], splits["val"], splits["intra"]):
        source, angles = np.array([known[view.tobytes()] for view in images.pixels[:36]]).T
        assert len(set(angles)) == 36
        [offset] = set((images.targets[:36, 0] - angles) % 360)
        sources |= set(source)
        offsets.add(offset)
    assert len(sources) == len(offsets) == 3


def test_the_pose_set_depends_on_the_pictures_and_not_on_their_layout():
    pixels, names = write_cifar(fc100, Path("cifar"), per_class=2)
    rows = np.flatnonzero(np.isin(names, fc100.classes("test")))[::-1]
    content = {"data": pixels[rows], "labels": np.searchsorted(fc100.classes("all"), names[rows])}
    Path("FC100_test.pickle").write_bytes(pickle.dumps(content))
    [one], [other] = (alfbench_pose.load(Path(place), "test") for place in ("cifar", "."))
    assert one.digest == other.digest
    with pytest.raises(InputError, match="too few objects to give the train split any"):
        alfbench_pose.load(Path("cifar"), "train")
