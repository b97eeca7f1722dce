"""Images kept as files, in a folder per class."""

import os
from collections import deque
from collections.abc import Callable
from pathlib import Path
from unicodedata import normalize

from alfbench.data.images import require_classes
from alfbench.data.parts import Found, Split
from alfbench.data.pictures import Shaping, image_files
from alfbench.errors import InputError

# The last two may need a Pillow plug-in: better to be named as unreadable than to be passed over.
_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".bmp", ".webp", ".gif", ".tif", ".tiff", ".ppm", ".pgm"),
    *(".avif", ".heic"),
)
Tree = dict[tuple[str, ...], list[str]]  # the files in each folder, by its names from the root down


def plain(name: str) -> str:
    """One spelling for a name, whatever its letter case and however its accents are stored."""
    return normalize("NFKC", name).strip().lower()


def is_picture(name: str) -> bool:
    return name.lower().endswith(_SUFFIXES)


def image_tree(root: Path, group: Callable[[tuple[str, ...]], str] = lambda parts: "") -> Tree:
    """Every image below `root` that is not hidden.

    Links are followed, unless they lead straight up. No folder is read twice within a `group`.
    """
    tree: Tree = {}
    seen, waiting = set(), deque[tuple[tuple[str, ...], str]]([((), str(root))])
    while waiting:
        parts, folder = waiting.popleft()
        real = Path(folder).resolve()
        upwards = parts and Path(folder).parent.resolve().is_relative_to(real)
        if upwards or (real, group(parts)) in seen:
            continue
        seen.add((real, group(parts)))
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name == "lost+found":
                continue
            if entry.is_dir():  # links wait, so that a folder goes by its own name
                queue = waiting.append if entry.is_symlink() else waiting.appendleft
                queue(((*parts, plain(entry.name)), entry.path))
            elif is_picture(entry.name):
                tree.setdefault(parts, []).append(entry.path)
    return tree


def class_folders(
    root: Path,
    split: Split,
    shaping: Shaping,
    per_class: tuple[int, int] | None = None,
    depth: int = 1,
) -> Found:
    """Pools the folders that bear a class's name, which is `depth` folders long, at any level."""
    if not (tree := image_tree(root)):
        raise InputError(f"{root}: holds neither the data set's own files nor folders of images")
    by_class: dict[str, list[str]] = {name: [] for name in split.classes}
    for parts, files in tree.items():
        by_class.get("/".join(parts[-depth:]), []).extend(files)
    require_classes(split.classes, (name for name, files in by_class.items() if files), root)
    for name, files in by_class.items():
        if per_class and len(files) > per_class[1]:
            folders = " and ".join(sorted({str(Path(file).parent) for file in files})[:2])
            raise InputError(
                f"class {name!r} has {len(files)} images in {folders}, and the data set at most "
                f"{per_class[1]}; name a folder that holds one copy of it and nothing else"
            )
    return image_files(by_class, shaping, split.side)
