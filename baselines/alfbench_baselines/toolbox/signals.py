"""What a pool's geometry says about adding each example to a set of picks.

No signal depends on the features' scale, orientation or number, so one model serves any backbone.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import first_max, take
from alfbench_baselines.toolbox.affinity import (
    TINY,
    Square,
    cosines,
    diagonal,
    random_walk,
    smoothed,
    together,
)

Column = Float[Tensor, "episode pool"]

COUNT = 53
NEIGHBOUR_SHARE, KERNEL_WIDTH = 1 / 32, 0.35
FAR = 8.0  # a squared distance, where the mean one is 2


class Signals:
    def __init__(
        self, features: Float[Tensor, "episode pool dim"], seeds: Int[Tensor, "episode start ways"]
    ) -> None:
        self.size, self.ways = features.shape[1], seeds.shape[2]
        centred = features - features.mean(1, keepdim=True)
        gram = _scaled(centred @ centred.mT)
        norms, cosine = diagonal(gram), cosines(gram)
        self.distances = (norms[:, :, None] + norms[:, None]).sub_(gram, alpha=2)
        nearest = cosine.topk(min(self.size, 2 + int(self.size * NEIGHBOUR_SHARE)), sorted=False)
        walk = random_walk(nearest.indices, cosine)
        once = smoothed(cosine, walk)

        # Three notions of "alike": an ensemble of clusterings, a diffusion, and plain closeness.
        self.ensemble = together(once, seeds)
        self.diffusion = smoothed(once, walk).sub_(1).div_(KERNEL_WIDTH).exp_()
        self.closeness = self.distances.mul(-0.5).exp_()

        # Each example's error as a stand-in for the mean of its likely class. Picks whose errors
        # cancel give a good class mean; `felt` weighs errors by how the pool would feel them.
        mates = self.ensemble / self.ensemble.sum(2, keepdim=True)
        towards = mates @ gram
        errors = gram - towards
        plain, felt = errors - errors @ mates.mT, _scaled(errors @ errors.mT)
        self.overlaps = (
            cosine,
            self.ensemble * plain,
            self.ensemble * felt,
            self.diffusion * plain,
        )

        lengths, reach = features.norm(dim=2), (towards * mates).sum(2)
        self.log_norms = _log(norms)
        each = [
            self.log_norms,
            self.diffusion.mean(2),
            diagonal(plain),
            diagonal(towards) / (reach * norms).clamp(min=TINY).sqrt(),
            diagonal(self.ensemble),
            nearest.values.mean(2),
            reach,
            cosine.square().mean(2),
            _log(lengths / lengths.mean(1, keepdim=True).clamp(min=TINY)),
            self.ensemble.mean(2),
            _log(diagonal(felt)),
            diagonal(towards),
            (walk * self.ensemble).sum(2),
            (cosine * self.diffusion).sum(2) / self.diffusion.sum(2),
        ]
        relative = [_standardised(column) for column in each[:4]]
        of_pool = [column.mean(1, keepdim=True).expand_as(column) for column in each[4:8]]
        self.fixed = torch.stack(each + relative + of_pool, dim=2)

    def __call__(self, picks: Int[Tensor, "episode pick"]) -> Float[Tensor, "episode pool signal"]:
        count = picks.shape[1] + 1
        per_class = count / self.ways

        def rows(matrix: Square, nobody: float = 0) -> Tensor:
            """The picks' rows, after one that stands for no pick."""
            return torch.cat([torch.full_like(matrix[:, :1], nobody), take(matrix, picks)], dim=1)

        apart = rows(self.distances, FAR)
        owner, least = first_max(-apart, 1)[:, None], apart.amin(1, keepdim=True)
        won = torch.lt(self.distances, least, out=torch.empty_like(self.distances))
        columns = [least[:, 0], won.mean(2) * count]
        for alike in (self.ensemble, self.diffusion, self.closeness):
            own = rows(alike)
            covered, owned, total = own.amax(1, keepdim=True), own.gather(1, owner), own.sum(1)
            columns += [
                (torch.maximum(alike, covered).mean(2) - covered.mean(2)) * count,
                # What a nearest-neighbour rule would gain, if "alike" meant "of one class".
                (alike - owned).mul_(won).mean(2) * count,
                ((1 / (0.5 + total))[:, None] @ alike)[:, 0] / self.size,
                covered[:, 0],
                owned[:, 0],
                total / per_class,
            ]
        mates = rows(self.ensemble)
        expected = mates.sum(1)
        directions, *errors = map(rows, self.overlaps)
        columns += [directions.sum(1) / per_class, directions.amax(1), expected.log1p()]
        columns += [overlap.sum(1) / (1 + expected) for overlap in errors]
        norms = self.log_norms.gather(1, picks)[:, None]
        columns += [
            (norms @ mates[:, 1:])[:, 0] / (expected + 0.1),
            (norms.sum(2) / count).expand_as(expected),
            _standardised(columns[2]),
            _standardised(columns[14]),
            torch.full_like(expected, min(per_class, 5)).log(),
        ]
        return torch.cat([self.fixed, torch.stack(columns, dim=2)], dim=2)


def _scaled(gram: Square) -> Square:
    return gram / diagonal(gram).mean(1).clamp(min=torch.finfo(gram.dtype).tiny)[:, None, None]


def _log(column: Column) -> Column:
    return column.clamp(min=1e-3).log()


def _standardised(column: Column) -> Column:
    return (column - column.mean(1, keepdim=True)) / (
        column.std(1, correction=0, keepdim=True) + 1e-6
    )
