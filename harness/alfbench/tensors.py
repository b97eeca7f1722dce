"""Batched indexing, and the choice of device."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from jaxtyping import Int, Shaped
from numpy.typing import NDArray
from torch import Tensor

from alfbench.errors import InputError

# Numbers in one temporary tensor. A CPU wants it in cache; a GPU wants few, large operations.
CHUNK = {"cpu": 1 << 20, "cuda": 1 << 28}
CPU = torch.device("cpu")


def take(
    table: Shaped[Tensor, "episode row ..."], rows: Int[Tensor, "episode ..."]
) -> Shaped[Tensor, "episode ..."]:
    """`table[e, rows[e]]` for each episode. It copies whole rows, so it is faster than `gather`."""
    episodes, length = table.shape[:2]
    starts = torch.arange(episodes, device=rows.device) * length
    flat = (rows.flatten(1) + starts[:, None]).flatten()
    return table.flatten(0, 1).index_select(0, flat).view(*rows.shape, *table.shape[2:])


def send(values: NDArray[Any], device: torch.device) -> Tensor:
    """To the device, without waiting for the work that is queued there."""
    return torch.as_tensor(values).to(device, non_blocking=True)


def resident(table: NDArray[Any], device: torch.device) -> Tensor:
    """On the device if it fits there with room to spare, and otherwise where it is."""
    fits = device.type == "cuda" and table.nbytes < torch.cuda.mem_get_info(device)[0] / 4
    return torch.as_tensor(table, device=device if fits else None)


def gather_rows(table: Tensor, rows: NDArray[Any] | Tensor, device: torch.device) -> Tensor:
    """`table[rows]` on `device`, wherever the table is."""
    flat = torch.as_tensor(rows, device=table.device).flatten()
    return table.index_select(0, flat).view(*rows.shape, *table.shape[1:]).to(device)


def one_hot(
    labels: Int[Tensor, "*batch example"], classes: int, dtype: torch.dtype
) -> Shaped[Tensor, "*batch classes example"]:
    """Which examples belong to each class."""
    return (labels[..., None, :] == torch.arange(classes, device=labels.device)[:, None]).to(dtype)


def first_max(values: Tensor, dim: int) -> Tensor:
    """`values.argmax(dim)`, from reductions that are vectorised on the CPU, as argmax is not."""
    if values.is_cuda:
        return values.argmax(dim)
    length = values.shape[dim]
    countdown = torch.arange(length, 0, -1, dtype=values.dtype, device=values.device)
    is_max = torch.eq(values, values.amax(dim, keepdim=True), out=torch.empty_like(values))
    is_max.movedim(dim, -1).mul_(countdown)
    return (length - is_max.amax(dim)).long()


def chunks(count: int, cost: int, device: torch.device, least: int = 1) -> list[slice]:
    """Cut `count` items of `cost` numbers each into slices that keep temporaries small."""
    step = max(least, CHUNK[device.type] // max(cost, 1))
    return [slice(start, start + step) for start in range(0, count, step)]


def resolve_device(name: str = "auto") -> torch.device:
    """`auto` is the GPU where there is one."""
    if name.lower() == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    present = ["cpu", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if name.lower() not in present and f"{name.lower()}:0" not in present:
        raise InputError(f"device {name!r} is not available; choose auto, {', '.join(present)}")
    return torch.device(name.lower())


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Fix what initialisation and dropout draw, and leave the caller's generators as they were."""
    on_gpu = [device] if device and device.type == "cuda" else []
    with torch.random.fork_rng(on_gpu):
        torch.default_generator.manual_seed(seed)
        for gpu in on_gpu:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


def keep_freed_memory() -> None:
    """Let a batch reuse the pages of the last: faulting them in costs as much as the arithmetic.

    glibc hands large buffers back to the kernel as soon as they are freed, unless told otherwise.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, libc = -1, -3, ctypes.CDLL(None)
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 512 << 20)
