"""CUB-200-2011 (Wah et al., 2011), in the class split of Chen et al. (2019)."""

from pathlib import Path

from PIL import Image

from alfbench.data.download import Download
from alfbench.data.folders import class_folders, image_tree
from alfbench.data.images import Dataset, standard_splits
from alfbench.data.parts import Found, Split, locate
from alfbench.data.pictures import squeezed
from alfbench.data.reader import Reader
from alfbench.errors import InputError

_IMAGES_OF_2010 = 6033  # that edition has the same folder names


class Cub(Reader):
    """A folder per class, as in the official archive."""

    def find(self, folder: Path, split: Split) -> Found:
        # Only `images`: the segmentation masks that often lie beside it have the same folders.
        images = locate(folder, "CUB_200_2011/images", "images") or folder
        if sum(map(len, image_tree(images).values())) == _IMAGES_OF_2010:
            raise InputError(
                f"{images}: its {_IMAGES_OF_2010:,} images are CUB-200 of 2010, not CUB-200-2011; "
                "to use them, give the data set another name than `cub`"
            )
        return class_folders(images, split, _chens_crop, self.per_class)


def _chens_crop(image: Image.Image, side: int) -> Image.Image:
    """The middle of a square 1.15 times as large. A copy that is already shrunk is left alone."""
    if image.size == (side, side):
        return image
    larger = int(side * 1.15)
    margin = (larger - side) // 2
    return squeezed(image, larger).crop((margin, margin, margin + side, margin + side))


_ARCHIVE = Download(
    "https://data.caltech.edu/records/65de6-vp158/files/CUB_200_2011.tgz",
    "97eceeb196236b17998738112f37df78",
)
cub = Dataset(
    "CUB-200-2011 in Chen's split, 100/50/50",
    standard_splits("cub"),
    Cub(downloads=(_ARCHIVE,), per_class=(41, 60)),
    name="cub",
    side=84,
)
