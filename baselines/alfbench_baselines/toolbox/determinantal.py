"""Sampling sets of a fixed size from determinantal point processes."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import take
from alfbench_baselines.toolbox.sampling import draw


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

    def eigenvectors(self, kept: Int[Tensor, "episode kept"]) -> Float[Tensor, "episode kept pool"]:
        vectors = take(self.vectors, kept)
        if self.features is None:
            return vectors
        return torch.nn.functional.normalize(vectors @ self.features.mT, dim=2, eps=1e-30)


def _eigh(matrices: Tensor) -> tuple[Tensor, Tensor]:
    """torch works through a batch in turn, and small matrices do not fill its threads."""
    threads = torch.get_num_threads()
    with ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,)) as workers:
        values, vectors = zip(*workers.map(torch.linalg.eigh, matrices.chunk(threads)), strict=True)
    torch.set_num_threads(threads)  # the workers also changed the default for new threads
    return torch.cat(values).clamp_(min=0), torch.cat([part.mT for part in vectors])


def sample_k_dpp(
    spectrum: Spectrum, uniform: Float[Tensor, "episode 2 budget"]
) -> Int[Tensor, "episode budget"]:
    kept = _sample_eigenvalues(spectrum.values.double(), uniform[:, 0])
    return _sample_projection(spectrum.eigenvectors(kept), uniform[:, 1])


def _sample_eigenvalues(values: Tensor, uniform: Tensor) -> Tensor:
    """k of them, with probability proportional to their product."""
    # Row j is the elementary symmetric polynomial of degree j in the first 0, 1, 2, ... values.
    # Only ratios within a row matter, so each is scaled to end at 1, and none overflows.
    rows = [values.new_ones(len(values), values.shape[1] + 1)]
    for _ in range(uniform.shape[1]):
        row = torch.nn.functional.pad((values * rows[-1][:, :-1]).cumsum(1), (1, 0))
        rows.append(row.div_(row[:, -1:].clamp(min=1e-300)))
    kept = [torch.full((len(values), 1), values.shape[1], device=values.device)]
    for row, number in zip(rows[:0:-1], uniform.split(1, dim=1), strict=True):
        kept.append((torch.searchsorted(row, number * row.gather(1, kept[-1])) - 1).clamp_(min=0))
    return torch.cat(kept[1:], dim=1)


def _sample_projection(vectors: Tensor, uniform: Tensor) -> Tensor:
    """Pick by squared norm, project that example's direction out of all the others, and repeat."""
    episodes, budget, _ = vectors.shape
    weights = vectors.square().sum(1)
    remaining = torch.eye(budget, dtype=vectors.dtype, device=vectors.device).repeat(episodes, 1, 1)
    picks = []
    for number in uniform.split(1, dim=1):
        picks.append(draw(weights, number))
        picked = vectors.gather(2, picks[-1][:, None].expand(-1, budget, -1))
        direction = torch.nn.functional.normalize(picked.mT @ remaining, dim=2)
        remaining.addcmul_(direction.mT, direction, value=-1)
        along = (direction @ vectors)[:, 0]
        weights.addcmul_(along, along, value=-1).clamp_(min=0).scatter_(1, picks[-1], 0)
    return torch.cat(picks, dim=1)
