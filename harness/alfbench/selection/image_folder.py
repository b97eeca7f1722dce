"""A folder of images to features. Only the images that the cache lacks are embedded."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from alfbench import registry
from alfbench.backbone import find_backbone
from alfbench.data.folders import image_tree
from alfbench.data.images import Pixels
from alfbench.data.own import middle_square
from alfbench.data.pictures import decode
from alfbench.errors import InputError
from alfbench.hashing import digest
from alfbench.model import Frozen
from alfbench.progress import progress_bar
from alfbench.selection.collection import Collection, refuse_too_many
from alfbench.selection.feature_cache import FeatureCache, feature_cache
from alfbench.tensors import keep_freed_memory
from alfbench.training.convolutions import exact_convolutions
from alfbench_reports.escaping import printable

OWN_SIDE = 224  # for a user's backbone, which states none
BATCH = 32


class ImageFolder:
    """It lists the images at once, so that labels can be checked before the slow part."""

    def __init__(self, root: Path, backbone: str, progress: bool) -> None:
        found = find_backbone(backbone)
        if not found.ready:
            raise InputError(f"the backbone {backbone!r} is untrained; name a pretrained one")
        self._model, self._progress = Frozen(found, found.side or OWN_SIDE), progress
        self._key = digest(self._model.provenance(), found.code)
        paths = sorted(Path(path) for files in image_tree(root).values() for path in files)
        if not paths:
            raise InputError(f"{root}: holds no images")
        refuse_too_many(len(paths), root)

        contents, skipped = {}, []
        with feature_cache(self._key) as cache, progress_bar(progress) as bar:
            for path in bar.track(paths, description="reading  "):
                if (name := path.relative_to(root).as_posix()) != printable(name):
                    skipped.append(f"{printable(path)}: its name cannot stand in a CSV file")
                    continue
                try:
                    contents[name] = cache.content(path)
                except OSError as error:
                    skipped.append(f"{path}: {error.strerror}")
        self.listed = Collection(contents, root, skipped=skipped)
        self._paths = {content: root / name for name, content in reversed(contents.items())}

    def embedded(self, device: torch.device) -> tuple[Collection, NDArray[np.float32]]:
        """The images that can be decoded, and their features in that collection's order."""
        listed, skipped = self.listed, list(self.listed.skipped)
        with feature_cache(self._key) as cache:
            features = cache.read(listed.order)
            missing = {key: path for key, path in self._paths.items() if key not in features}
            self._embed(self._decoded(missing, skipped), cache, device)
            features |= cache.read(missing)
        contents = {name: key for name, key in listed.contents.items() if key in features}
        if not contents:
            raise InputError(f"{listed.root}: none of its images can be read, such as {skipped[0]}")
        collection = Collection(contents, listed.root, skipped=skipped)
        return collection, np.stack([features[content] for content in collection.order])

    @torch.no_grad()
    @exact_convolutions()
    def _embed(
        self, batches: Iterator[dict[str, Pixels]], cache: FeatureCache, device: torch.device
    ) -> None:
        keep_freed_memory()
        network = None  # it takes seconds to load, and may not be needed
        for batch in filter(None, batches):
            if network is None:
                head = registry.load("learner", "nearest-mean").head()
                network = self._model.plain(head).to(device).eval()
            rows = network.embed(torch.from_numpy(np.stack(list(batch.values()))).to(device))
            if not rows.isfinite().all():
                raise InputError(f"{self._model.backbone.name} gave NaN or infinite features")
            cache.write(dict(zip(batch, rows.cpu().numpy(), strict=True)))

    def _decoded(
        self, paths: Mapping[str, Path], skipped: list[str]
    ) -> Iterator[dict[str, Pixels]]:
        def pixels(content: str) -> Pixels | None:
            try:
                return decode(str(paths[content]), None, middle_square, self._model.side)
            except InputError as error:
                skipped.append(str(error))
                return None

        contents, shown = list(paths), self._progress and bool(paths)
        batches = [contents[start : start + BATCH] for start in range(0, len(contents), BATCH)]
        with ThreadPoolExecutor(torch.get_num_threads()) as threads, progress_bar(shown) as bar:
            for batch in bar.track(batches, description="embedding"):
                done = zip(batch, threads.map(pixels, batch), strict=True)
                yield {content: image for content, image in done if image is not None}
