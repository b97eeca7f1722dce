"""How a run is cut up: into blocks, which are stored, and those into batches."""

from math import ceil

import torch

from alfbench.episodes import Shape

BATCH_NUMBERS = 5_200_000  # pool features in a batch: about what a processor's caches hold
BATCH_SIZES = (2, 5, 10, 25, 50, 100, 200)  # round, so that usual runs end on a whole batch
BLOCK_EPISODES = 200  # at most
BLOCK_BATCHES = 4  # at most

GPU_BLOCK_BATCHES = 200  # of the CPU's size
GPU_POOL_COPIES = 32  # tensors of a pool's size that the cells hold between them, roughly
GPU_SHARE = 0.8  # of the free memory
GPU_TIMED_EPISODES = 1000  # at most: the cells share nothing in the batch that is timed


def batch_size(shape: Shape, dim: int) -> int:
    """On a CPU. It depends on sizes alone, so that every machine rounds alike."""
    cost = episode_numbers(shape, dim)
    return max((size for size in BATCH_SIZES if size * cost <= BATCH_NUMBERS), default=1)


def block_size(batch: int, device_type: str, reads_images: bool) -> int:
    """Free memory has no say in it, so a block is found again whatever batches made it."""
    if device_type == "cuda" and not reads_images:
        return GPU_BLOCK_BATCHES * batch
    return min(BLOCK_EPISODES, BLOCK_BATCHES * batch)


def episode_numbers(shape: Shape, dim: int) -> int:
    """The size of an episode's largest tensor: its features, or half its distances."""
    pool = shape.ways * shape.pool
    return max(pool, shape.ways * shape.queries) * max(dim, pool // 2)


def gpu_batches(block: range, numbers_each: int, free_bytes: int) -> list[range]:
    """As few as fit, and even, so that none is left too small to fill the card."""
    most = max(1, int(GPU_SHARE * free_bytes / (4 * GPU_POOL_COPIES * numbers_each)))
    timed = block[: min(most, GPU_TIMED_EPISODES) if block.start == 0 else 0]
    rest = block[len(timed) :]
    even = pieces(rest, ceil(len(rest) / ceil(len(rest) / most))) if rest else []
    return [timed, *even] if timed else even


def free_memory(device: torch.device) -> int:
    """With what PyTorch holds for reuse."""
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + idle


def pieces(numbers: range, size: int) -> list[range]:
    return [numbers[start : start + size] for start in range(0, len(numbers), size)]


def blocks(numbers: range, size: int) -> list[range]:
    """Cut at the multiples of `size`, so that a shard's blocks also serve a whole run."""
    starts = range(numbers.start - numbers.start % size, numbers.stop, size)
    return [range(max(start, numbers.start), min(start + size, numbers.stop)) for start in starts]
