"""Tar and zip files."""

import gzip
import lzma
import tarfile
import zipfile
import zlib
from pathlib import Path

from alfbench.data.download import stand_in
from alfbench.errors import InputError

SUFFIXES = {".tar", ".gz", ".tgz", ".xz", ".bz2", ".zip"}
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, lzma.LZMAError)


def unpack(archive: Path, folder: Path) -> None:
    """No member can land outside `folder`."""
    kind = "zip" if archive.suffix.lower() == ".zip" else "tar"
    if kind == "tar" and not hasattr(tarfile, "data_filter"):  # as in Debian 12's Python
        raise InputError(
            f"{archive}: only Python 3.11.4 or later can unpack a tar file safely; "
            "unpack it yourself and name the folder"
        )
    try:
        if kind == "zip":
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(folder)
        else:
            with tarfile.open(archive) as tarred:
                tarred.extractall(folder, filter="data")
    except (*_DAMAGE, EOFError) as error:
        cause = stand_in(archive) or "fetch it again, or name the folder that holds the set's files"
        raise InputError(f"{archive}: not a whole {kind} archive; {cause}") from error
    except RuntimeError as error:  # zipfile's, for a password or a method that it lacks
        raise InputError(
            f"{archive}: is encrypted, or compressed in a way that Python cannot read, such as "
            "Deflate64; unpack it yourself and name the folder"
        ) from error
