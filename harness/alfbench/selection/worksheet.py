"""A CSV file to fill in, and a contact sheet to look at meanwhile."""

import csv
from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO, StringIO
from itertools import count
from pathlib import Path

from PIL import Image, ImageOps

from alfbench.data.pictures import decode
from alfbench.files import replacing
from alfbench.selection.collection import Collection
from alfbench_reports.escaping import spreadsheet
from alfbench_reports.rendering import render

THUMBNAIL = 320


def write_worksheet(
    folder: Path, collection: Collection, known: Mapping[str, str], picks: Sequence[str]
) -> list[Path]:
    """The table repeats the labels so far, so the latest one is all that the next round needs."""
    rows = [("row" if collection.numbered else "filename", "label")]
    rows += [(name, "") for name in picks] + list(known.items())
    csv.writer(text := StringIO()).writerows(map(spreadsheet, row) for row in rows)
    table = text.getvalue().encode("utf-8-sig")  # without the mark, Excel garbles accents
    path = _free_path(folder, table)
    files = {path: table}
    if root := collection.root:
        pictures = [(name, _thumbnail(root / name)) for name in picks]
        sheet = render("contact_sheet.html", pictures=pictures, table=path.name)
        files[path.with_suffix(".html")] = sheet
    for target, content in files.items():
        with replacing(target) as temporary:
            temporary.write_bytes(content)
    return list(files)


def _free_path(folder: Path, table: bytes) -> Path:
    """Someone may have typed in an earlier table, so only an identical one is ever replaced."""
    paths = (folder / f"picks-{number}.csv" for number in count(1))
    return next(path for path in paths if not path.exists() or path.read_bytes() == table)


def _thumbnail(path: Path) -> str:
    Image.fromarray(decode(str(path), None, _whole, THUMBNAIL)).save(jpeg := BytesIO(), "JPEG")
    return b64encode(jpeg.getvalue()).decode()


def _whole(image: Image.Image, side: int) -> Image.Image:
    upright = ImageOps.exif_transpose(image) or image
    upright.thumbnail((side, side))
    return upright
