"""One round of a selector, on one pool that has no hidden labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from alfbench.errors import InputError, SelectorError, describe
from alfbench.method import Method
from alfbench.picks import validated
from alfbench.planning import MAX_PAIRWISE_POOL
from alfbench.pool import Pool
from alfbench.selection.collection import Collection, from_features
from alfbench.selection.image_folder import ImageFolder
from alfbench.selection.labels import match_labels, read_labels
from alfbench.selection.lone_pool import lone_pool
from alfbench.selection.lone_selector import load_selector
from alfbench.selection.worksheet import write_worksheet
from alfbench.streams import Streams
from alfbench.tensors import resolve_device

MAX_BUDGET = 1000
USUAL_CLASSES = 5


@dataclass(frozen=True)
class Selection:
    picks: list[Any]  # paths within the folder, or a file's `names`, or else row numbers
    labels: dict[str, str]  # those given, as they were understood
    examples: int  # not counting copies
    notes: list[str]  # files left out, and fallbacks
    written: list[Path]


def select(
    source: str | Path | ArrayLike,
    budget: int = 25,
    *,
    labels: str | Path | Mapping[Any, Any] | None = None,
    selector: str | Path = "recommended",
    options: Mapping[str, Any] | None = None,
    backbone: str = "dinov2-small",
    classes: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    device: str = "auto",
    progress: bool = False,
) -> Selection:
    """The examples to label next, from a folder of images, a features file or an array.

    `labels` are those so far: a CSV file, or a mapping from names or row numbers. With `out`, a CSV
    file to fill in and a contact sheet are written there.
    """
    if not 1 <= budget <= MAX_BUDGET:
        raise InputError(f"the budget must be from 1 to {MAX_BUDGET:,}, not {budget}")
    if out and Path(out).is_file():
        raise InputError(f"{out}: is a file, where a folder was expected")
    method, target = load_selector(selector, **(options or {})), resolve_device(device)
    entries = read_labels(labels)

    def checked(collection: Collection) -> dict[str, str]:
        known = match_labels(entries, collection)
        _refuse(method, len(collection.names), known, budget, classes)
        return known

    given = Path(source).expanduser() if isinstance(source, str | Path) else np.asarray(source)
    if isinstance(given, Path) and given.is_dir():
        folder = ImageFolder(given, backbone, progress)
        checked(folder.listed)
        collection, features = folder.embedded(target)
    else:
        collection, features = from_features(given)
    known = checked(collection)

    # By position, so that the order in which labels are listed changes no pick.
    placed = dict(sorted((collection.position(name), label) for name, label in known.items()))
    numbers = {label: number for number, label in enumerate(dict.fromkeys(placed.values()))}
    pool = lone_pool(
        torch.as_tensor(features, device=target)[None],
        torch.tensor([list(placed)], device=target).long(),
        torch.tensor([[numbers[label] for label in placed.values()]], device=target).long(),
        classes or max(len(numbers), USUAL_CLASSES),
        Streams.of([len(known)], "select", seed),
    )
    notes = [f"left out {reason}" for reason in sorted(collection.skipped)]
    traits = method.traits
    if traits.predictions and not traits.cold_start and len(numbers) < 2:
        notes.append(f"{method.label} needs labels of two classes, so these picks are random")
        positions = pool.random(budget)
    else:
        positions = _picks(method, pool, budget)
    if pool.fell_back.any():
        notes.append(f"{method.label} could not run as designed here, and used its fallback")

    names = [collection.names[position] for position in positions[0].tolist()]
    written = write_worksheet(Path(out), collection, known, names) if out else []
    picks = [int(name) if collection.numbered else name for name in names]
    return Selection(picks, known, len(collection.names), notes, written)


def _refuse(
    method: Method, size: int, known: Mapping[str, str], budget: int, classes: int | None
) -> None:
    if method.traits.prior:
        raise InputError(f"{method.label} needs a trained head, which `select` does not have")
    if method.traits.pairwise and size > MAX_PAIRWISE_POOL:
        limit = f"{MAX_PAIRWISE_POOL:,} examples, and there are {size:,}"
        raise InputError(f"{method.label} is limited to {limit}; choose another selector")
    if budget > (left := size - len(known)):
        raise InputError(f"the budget is {budget}, but only {left} distinct examples lack a label")
    seen = sorted(set(known.values()))
    if classes is not None and not max(len(seen), 2) <= classes <= size:
        raise InputError(
            f"classes is {classes}, but must be from {max(len(seen), 2)} to {size}"
            + (f"; the labels so far are {', '.join(seen):.500}" if seen else "")
        )


def _picks(method: Method, pool: Pool, budget: int) -> torch.Tensor:
    labelled, size = pool.labelled.clone(), pool.features.shape[1]
    try:
        return validated(method(pool, budget), labelled, budget, size)
    except Exception as error:
        cause = error if isinstance(error, SelectorError) else describe(error)
        raise InputError(f"the selector {method.label} failed: {cause}") from error
