"""Eigendecompositions of a batch of Gram matrices."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor

from alfbench import take
from alfbench_baselines.toolbox.determinantal import sample_by_product


@dataclass(frozen=True)
class Spectrum:
    """Of a kernel Z Zᵀ, in ascending order."""

    values: Float[Tensor, "episode rank"]
    vectors: Float[Tensor, "episode rank side"]
    features: Float[Tensor, "episode pool dim"] | None = None  # Z, if `vectors` are those of Zᵀ Z

    @classmethod
    def of_gram(cls, features: Float[Tensor, "episode pool dim"]) -> "Spectrum":
        return cls(*_eigh(features @ features.mT))

    @classmethod
    def of_smaller_side(cls, features: Float[Tensor, "episode pool dim"]) -> "Spectrum":
        if features.shape[1] <= features.shape[2]:
            return cls.of_gram(features)
        return cls(*_eigh(features.mT @ features), features)

    def sample(self, uniform: Float[Tensor, "episode kept"]) -> Float[Tensor, "episode kept pool"]:
        """Eigenvectors of Z Zᵀ, with probability proportional to the product of their values."""
        kept = sample_by_product(self.values.double(), uniform[:, None])[:, 0]
        vectors = take(self.vectors, kept)
        if self.features is None:
            return vectors
        return torch.nn.functional.normalize(vectors @ self.features.mT, dim=2, eps=1e-30)


def _eigh(matrices: Tensor) -> tuple[Tensor, Tensor]:
    """torch works through a batch in turn, and small matrices do not fill its threads."""
    threads = torch.get_num_threads()
    # Threads that race to load torch's CUDA solvers raise an error.
    parts = matrices.chunk(1 if matrices.is_cuda else threads)
    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as workers:
        values, vectors = zip(*workers.map(torch.linalg.eigh, parts), strict=True)
    torch.set_num_threads(threads)  # the workers also changed the default for new threads
    return torch.cat(values).clamp_(min=0), torch.cat([part.mT for part in vectors])
