"""Simple CNAPS's covariances, worked out in the span of the support, where they are small.

Each is the identity plus a part of low rank. Outside that span, distance is plainly Euclidean.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import one_hot, take

MAX_VARIANCE = 1e12  # beside more than this, even float64 loses the identity


class Scatter:
    """A support set's means and scatter matrices, about its overall mean."""

    def __init__(
        self,
        support: Float[Tensor, "episode support dim"],
        labels: Int[Tensor, "episode support"],
        ways: int,
        also_span: Float[Tensor, "episode extra dim"] | None = None,
    ) -> None:
        self.size = support.shape[1]
        self.origin = support.sum(1, keepdim=True) / max(self.size, 1)
        centred = support - self.origin
        # Centred, the others span the first; and QR's gradient needs full rank.
        spanned = centred[:, 1:] if self.size > 1 else centred
        spanned = spanned if also_span is None else torch.cat([spanned, also_span], dim=1)
        self.basis = torch.linalg.qr(spanned.mT).Q

        # The identity must survive beside large variances, so the small matrices are float64.
        inside = (centred @ self.basis).double()
        members = one_hot(labels, ways, inside.dtype)
        self.counts = members.sum(2)[..., None, None]  # [episode, ways, 1, 1]
        self.means = (members @ inside)[:, :, None] / self.counts.clamp(min=1)
        self.total = (inside.mT @ inside)[:, None]
        is_member, rows = members.topk(int(self.counts.max()), sorted=False)
        deviations = (take(inside, rows) - self.means) * is_member[..., None]
        self.within = deviations.mT @ deviations  # [episode, ways, rank, rank]

    def split(
        self, features: Float[Tensor, "episode example dim"]
    ) -> tuple[Float[Tensor, "episode example rank"], Float[Tensor, "episode example dim"]]:
        """Coordinates within the span, and the remainder outside it."""
        centred = features - self.origin
        inside = centred @ self.basis
        return inside, centred.baddbmm(inside, self.basis.mT, alpha=-1)

    def class_covariances(
        self, extra_in_class: int = 0, extra_in_all: int = 0
    ) -> Float[Tensor, "episode ways rank rank"]:
        """λ Σ_c + (1 - λ) Σ with λ = n_c / (n_c + 1), weighted as if for `extra` more labels."""
        counts, size = self.counts + extra_in_class, self.size + extra_in_all
        own = self.within / (counts - 1).clamp(min=1)
        return (counts * own + self.total / max(size - 1, 1)) / (counts + 1)

    def whitener(
        self, covariances: Float[Tensor, "episode ways rank rank"]
    ) -> Float[Tensor, "episode ways rank rank"]:
        """W such that |x W|² is the Mahalanobis distance under a covariance plus the identity."""
        identity = torch.eye(covariances.shape[-1], device=covariances.device).double()
        if covariances.numel() and covariances.max() > MAX_VARIANCE:
            raise ValueError("these features are too large for Mahalanobis distances; rescale them")
        factor = torch.linalg.cholesky(covariances + identity, upper=True)
        return torch.linalg.solve_triangular(factor, identity, upper=True).to(self.basis.dtype)
