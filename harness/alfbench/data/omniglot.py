"""Omniglot (Lake et al., 2015), in the class split of Vinyals et al. (2016), without rotations."""

from pathlib import Path

from PIL import Image, ImageOps

from alfbench.data.download import Download
from alfbench.data.folders import class_folders
from alfbench.data.images import Dataset, standard_splits
from alfbench.data.parts import Found, Split
from alfbench.data.pictures import squeezed
from alfbench.data.reader import Reader


class Omniglot(Reader):
    """A folder per alphabet, and in it one per character."""

    def find(self, folder: Path, split: Split) -> Found:
        return class_folders(folder, split, _white_on_black, self.per_class, depth=2)


def _white_on_black(image: Image.Image, side: int) -> Image.Image:
    return ImageOps.invert(squeezed(image.convert("L"), side)).convert("RGB")


def _characters(run: str) -> list[str]:
    alphabet, first, last = run.split()
    return [f"{alphabet}/character{number:02}" for number in range(int(first), int(last) + 1)]


_SITE = "https://raw.githubusercontent.com/brendenlake/omniglot/master/python/"
_DOWNLOADS = (
    Download(_SITE + "images_background.zip", "68d2efa1b9178cc56df9314c21c6e718"),
    Download(_SITE + "images_evaluation.zip", "6b91aef0f799c5bb55b94e3f2daec811"),
)
omniglot = Dataset(
    "Omniglot in Vinyals's split, 1028/172/423",
    {
        split: [name for run in runs for name in _characters(run)]
        for split, runs in standard_splits("omniglot").items()
    },
    Omniglot(downloads=_DOWNLOADS, per_class=(20, 20)),
    name="omniglot",
    side=28,
)
