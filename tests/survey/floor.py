"""The least time that some work could take: its arithmetic, at the rate of a large product."""

import re
from functools import cache
from time import process_time
from timeit import repeat

import torch
from torch.utils._python_dispatch import TorchDispatchMode

_PRODUCTS = {"mm": 0, "bmm": 0, "addmm": 1, "baddbmm": 1}  # where the first factor is
_REDUCTIONS = ("sum", "mean", "amax", "amin", "max", "argmax", "topk", "linalg_vector_norm")
_FACTORISATIONS = re.compile("cholesky|eigh|inv|qr|solve")


class Arithmetic(TorchDispatchMode):
    """Products and factorisations count in full, and anything else once for each number."""

    operations = 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        name = function.overloadpacket.__name__.rstrip("_")
        output = result[0] if isinstance(result, tuple) else result
        if not isinstance(output, torch.Tensor) or function.is_view:
            return result
        if name in _PRODUCTS:
            self.operations += 2 * arguments[_PRODUCTS[name]].shape[-1] * output.numel()
        elif _FACTORISATIONS.search(name):
            self.operations += arguments[0].numel() * min(arguments[0].shape[-2:])
        else:
            self.operations += (arguments[0] if name in _REDUCTIONS else output).numel()
        return result


@cache
def matrix_rate():
    square = torch.rand(1000, 1000)
    return 2e9 / min(repeat(lambda: square @ square, timer=process_time, number=1, repeat=10))


def floor_seconds(work):
    with Arithmetic() as counted:
        work()
    return counted.operations / matrix_rate()
