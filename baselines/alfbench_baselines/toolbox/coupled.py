"""The linear system behind a Newton step of a multi-class kernel machine."""

import torch
from jaxtyping import Float
from torch import Tensor

PerClass = Float[Tensor, "episode ways support"]


def coupled_solve(
    gram: Float[Tensor, "episode support support"], roots: PerClass, linear: PerClass
) -> PerClass:
    """Minimise Σ_c ½ x_cᵀ (gram + roots_c⁻²) x_c - linear_cᵀ x_c, subject to Σ_c x_c = 0.

    An entry whose root is 0 stays at 0. It takes one small inverse for each class, where the
    plain way takes a large one for all (Rasmussen and Williams, 2006, section 3.5).
    """
    scales = roots[..., :, None] * roots[..., None, :]
    blocks = scales * gram[:, None]
    blocks.diagonal(dim1=2, dim2=3).add_(1)
    inverses = scales * torch.linalg.inv_ex(blocks).inverse
    free = inverses @ linear[..., None]
    multipliers = torch.linalg.solve_ex(inverses.sum(1), free.sum(1)).result
    return (free - inverses @ multipliers[:, None])[..., 0]
