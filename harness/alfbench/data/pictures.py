"""Image files to squares of RGB pixels."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from alfbench.data.images import Pixels
from alfbench.data.parts import Chunk, Found, batches
from alfbench.errors import InputError

Shaping = Callable[[Image.Image, int], Image.Image]  # brings a picture to the given side
LANCZOS = Image.Resampling.LANCZOS


def unchanged(image: Image.Image, side: int) -> Image.Image:
    if image.size != (side, side):
        raise InputError(f"is {image.width}×{image.height}, not {side}×{side}")
    return image


def squeezed(image: Image.Image, side: int) -> Image.Image:
    """The whole picture, whatever its proportions."""
    return image.resize((side, side), LANCZOS)


def decode(name: str, content: bytes | None, shaping: Shaping, side: int) -> Pixels:
    """The picture in `content`, or without that in the file called `name`."""
    try:
        with Image.open(name if content is None else BytesIO(content)) as image:
            return np.asarray(shaping(_as_rgb(image), side))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except Exception as error:  # each of Pillow's decoders has its own
        raise InputError(f"{name}: not a readable image ({error})") from error


def _as_rgb(image: Image.Image) -> Image.Image:
    image.load()  # a PNG's EXIF tags may follow its pixels
    tags = {key: value for key, value in image.info.items() if key != "transparency"}
    if image.mode.startswith("I"):  # 16-bit grey, which `convert` would clip to white
        grey = np.asarray(image) >> 8
        if grey.min() < 0 or grey.max() > 255:  # mode "I" has 32 bits and a sign
            raise InputError("holds pixels outside 0 to 65,535; save it with 8 or 16 bits")
        image = Image.fromarray(grey.astype(np.uint8))
    if image.mode == "F":
        raise InputError("holds floating-point pixels of unknown range; save it with 8 or 16 bits")
    if "A" in image.mode or "transparency" in image.info:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB")
    image.info = tags  # they say which way is up
    return image


def decoded_chunks(
    decode_row: Callable[[int], Pixels], names: NDArray[np.str_], files: Sequence[str] = ()
) -> Iterator[Chunk]:
    threads = min(os.cpu_count() or 1, 8)
    with ThreadPoolExecutor(threads) as pool:
        for batch in batches(len(names)):
            # A task per thread: one per image would cost as much as decoding a small one.
            shares = np.array_split(range(len(names))[batch], threads)
            done = pool.map(lambda rows: [decode_row(row) for row in rows], shares)
            pixels = np.stack([image for share in done for image in share])
            yield Chunk(pixels, names[batch], files=files[batch])


def image_files(by_class: Mapping[str, Sequence[str]], shaping: Shaping, side: int) -> Found:
    files = [file for members in by_class.values() for file in members]

    def chunks() -> Iterator[Chunk]:
        names = np.repeat(list(by_class), [len(members) for members in by_class.values()])
        return decoded_chunks(lambda row: decode(files[row], None, shaping, side), names, files)

    return Found(files, chunks)
