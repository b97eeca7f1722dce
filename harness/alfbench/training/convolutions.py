"""How a GPU convolves. A CPU is not affected."""

from collections.abc import Iterator
from contextlib import contextmanager

from torch.backends import cudnn


@contextmanager
def exact_convolutions() -> Iterator[None]:
    """In full float32, and the same in every run. The caller's settings are put back.

    By default cuDNN keeps 10 of a factor's 23 bits (TF32), and may add up gradients in any order.
    """
    # `cudnn.flags` would raise for a caller who has set a precision as PyTorch now advises.
    conv = cudnn.conv  # type: ignore[attr-defined]
    before = conv.fp32_precision, cudnn.deterministic, cudnn.benchmark
    conv.fp32_precision, cudnn.deterministic, cudnn.benchmark = "ieee", True, False
    try:
        yield
    finally:
        conv.fp32_precision, cudnn.deterministic, cudnn.benchmark = before
