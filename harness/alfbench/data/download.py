"""Downloads that are checked before anything opens them."""

from http.client import HTTPException
from pathlib import Path

from alfbench.errors import InputError
from alfbench.files import home, replacing


def download(url: str, md5: str) -> Path:
    """The file at `url`, fetched once into alfbench's folder."""
    target = home() / "data" / url.rsplit("/", 1)[1]
    if target.exists():
        return target
    from torchvision.datasets.utils import download_url

    with replacing(target) as partial:
        try:
            download_url(url, partial.parent, partial.name, md5)
        except (OSError, HTTPException, RuntimeError) as error:
            # torchvision reports a wrong checksum, and nothing else, as a RuntimeError.
            cause = "its checksum is wrong" if isinstance(error, RuntimeError) else error
            raise InputError(
                f"could not download {url}: {cause}. Fetch it by hand and name it with --data, "
                "or with `path` in the suite's data set"
            ) from error
    return target
