"""The least time that some work could take: its arithmetic, at the rate of a large product."""

from functools import cache
from time import process_time
from timeit import repeat

import torch
from torch.utils._python_dispatch import TorchDispatchMode

_PRODUCTS = {"mm": 0, "bmm": 0, "addmm": 1, "baddbmm": 1}  # where the first factor is


class Arithmetic(TorchDispatchMode):
    """A product counts in full, and anything else one operation for each number that it gives."""

    operations = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        if isinstance(result, torch.Tensor) and not function.is_view:
            place = _PRODUCTS.get(function.overloadpacket.__name__.rstrip("_"))
            each = 1 if place is None else 2 * arguments[place].shape[-1]
            self.operations += each * result.numel()
        return result


@cache
def matrix_rate():
    square = torch.rand(1000, 1000)
    return 2e9 / min(repeat(lambda: square @ square, timer=process_time, number=1, repeat=10))


def floor_seconds(work):
    with Arithmetic() as counted:
        work()
    return counted.operations / matrix_rate()
