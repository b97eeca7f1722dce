"""A user's own images: a folder per class, or CSV lists."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

from PIL import Image, ImageOps

from alfbench.data.folders import Tree, image_tree
from alfbench.data.images import Dataset, Images, refuse_shared_classes
from alfbench.data.lists import find_lists, listed_images
from alfbench.data.parts import SPELLINGS, Found, Split
from alfbench.data.pictures import LANCZOS, image_files
from alfbench.data.reader import Reader
from alfbench.errors import InputError

Layout = dict[str, dict[str, list[str]]]  # split, class, files
_SPLIT_OF = {spelling: split for split, spellings in SPELLINGS.items() for spelling in spellings}
_DEAL = ("train", "val", "train", "test")  # Chen et al.'s rule for CUB


@dataclass(frozen=True, kw_only=True)
class Own(Reader):
    root: Path

    def load(self, dataset: Dataset, path: Path | None, *splits: str) -> list[Images]:
        return super().load(dataset, path or self.root, *splits)

    def find(self, folder: Path, split: Split) -> Found:
        by_class = _layout(folder)[split.name]
        split.require_exactly(by_class, folder)
        found = image_files(by_class, middle_square, split.side)
        return replace(found, files=[*find_lists(folder).values(), *found.files])


def own_dataset(
    name: str, root: Path, splits: Mapping[str, Sequence[str]] | None = None
) -> Dataset:
    """`splits` stands in for a folder that was imported and has since gone."""
    if splits is None:
        if not root.is_dir():
            cause = "not a folder; unpack it" if root.exists() else "no such folder"
            raise InputError(f"{root}: {cause}")
        splits = {split: sorted(classes) for split, classes in _layout(root).items()}
    sizes = "/".join(str(len(classes)) for classes in splits.values())
    return Dataset(f"Your own images, {sizes}", splits, Own(root=root), name=name, side=84)


def _layout(root: Path) -> Layout:
    layout: Layout = {split: {} for split in SPELLINGS}
    if tables := find_lists(root):
        layout |= {split: listed_images(table) for split, table in tables.items()}
    else:
        layout |= _from_folders(root)
    if not any(layout.values()):
        raise InputError(f"{root}: holds no images in a subfolder per class")
    for one, other in combinations(layout, 2):
        refuse_shared_classes(layout[one], layout[other], f"{one} and {other} of {root}")
    return layout


def _from_folders(root: Path) -> Layout:
    tree = {parts: files for parts, files in image_tree(root, _split_on).items() if parts}
    while _is_wrapped(tree):
        tree = {parts[1:]: files for parts, files in tree.items() if parts[1:]}
    # `train` is a split if it holds folders, and a class (of vehicles) if it holds only images.
    splits = {parts[0] for parts in tree if parts[0] in _SPLIT_OF and len(parts) > 1}
    tree = _without_stores(tree, splits)
    tops = sorted({parts[0] for parts in tree})
    if splits and (stray := [top for top in tops if top not in splits]):
        raise InputError(
            f"{root}: holds the split {min(splits)!r}, but {stray[0]!r} is not a split with a "
            "subfolder per class; move it, or name one split's folder"
        )
    dealt = {name: _DEAL[position % len(_DEAL)] for position, name in enumerate(tops)}
    layout: Layout = {}
    for (top, *below), files in tree.items():
        if below or not splits:
            split, name = (_SPLIT_OF[top], below[0]) if splits else (dealt[top], top)
            layout.setdefault(split, {}).setdefault(name, []).extend(files)
    return layout


def _split_on(parts: tuple[str, ...]) -> str:
    return next((_SPLIT_OF[part] for part in parts if part in _SPLIT_OF), "")


def _without_stores(tree: Tree, splits: set[str]) -> Tree:
    """Splits may be made of links into a folder beside them, which is then no part of the set."""
    real = {parts: Path(files[0]).parent.resolve() for parts, files in tree.items()}
    linked = {real[parts] for parts in tree if parts[0] in splits}
    stores = {parts[0] for parts in tree if real[parts] in linked} - splits
    return {parts: files for parts, files in tree.items() if parts[0] not in stores}


def _is_wrapped(tree: Tree) -> bool:
    """Whether all classes lie in one more folder, as unpacking an archive leaves them."""
    tops = {parts[0] for parts in tree}
    return len(tops) == 1 and tops.isdisjoint(_SPLIT_OF) and any(len(parts) > 1 for parts in tree)


def middle_square(image: Image.Image, side: int) -> Image.Image:
    return ImageOps.fit(ImageOps.exif_transpose(image) or image, (side, side), LANCZOS)
