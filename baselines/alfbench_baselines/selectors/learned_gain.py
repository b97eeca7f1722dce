"""alfbench's own selector: a small network predicts what each candidate would add to accuracy.

It was trained on validation classes to imitate an oracle, by ci/train_learned_gain.py, and reads
only the pool's geometry.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch
from jaxtyping import Float, Int
from safetensors.torch import load_file
from torch import Tensor, nn

from alfbench import Pool, chunks, first_max, seeded, take, traits
from alfbench_baselines.toolbox.signals import COUNT, Signals

# The name holds their hash, so that new weights change this file, and stored results with it.
WEIGHTS = Path(__file__).with_name("learned_gain-968b84d29826.safetensors")
STARTS = 8  # clusterings in the ensemble
EXCHANGES = 25  # after the greedy picks, the oldest is put back and chosen anew, at most so often
SAMPLE, SAMPLE_PER_LABEL = 1000, 4  # a larger pool is represented by its first examples

Picks = Int[Tensor, "episode pick"]
Gains = Callable[[Picks], Float[Tensor, "episode pool"]]


class GainModel(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            nn.BatchNorm1d(COUNT, affine=False),
            nn.Hardtanh(-6, 6),  # a strange pool must not push it far from what it has seen
            *(nn.Linear(COUNT, 64), nn.SiLU(), nn.Linear(64, 32), nn.SiLU(), nn.Linear(32, 1)),
        )

    def forward(self, signals: Float[Tensor, "episode pool signal"]) -> Tensor:
        return super().forward(signals.flatten(0, 1).float()).view(signals.shape[:2])


@traits(read_only=True)
def learned_gain(pool: Pool, budget: int) -> Int[Tensor, "episode budget"]:
    """Each pick has the greatest gain in accuracy, as predicted from the pool's geometry."""
    known, model = pool.labelled.shape[1], _trained(pool.features.device)
    size = max(SAMPLE, SAMPLE_PER_LABEL * (known + budget))
    sample = torch.cat([pool.labelled, pool.unlabelled()], dim=1)[:, :size]
    seeds, picks = draw_seeds(pool, sample.shape[1]), []
    for span in chunks(len(sample), 2 * sample.shape[1] ** 2, sample.device):
        signals = Signals(take(pool.features[span], sample[span]), seeds[span])
        labelled = torch.arange(known, device=sample.device).expand(len(seeds[span]), -1)
        picks.append(search(predicted(model, signals), labelled, budget))
    return sample.gather(1, torch.cat(picks))


def draw_seeds(pool: Pool, size: int) -> Int[Tensor, "episode start ways"]:
    return pool.uniform(STARTS, size).topk(min(pool.ways, size)).indices


def predicted(model: GainModel, signals: Signals) -> Gains:
    return lambda picks: model(signals(picks))


def search(gains: Gains, labelled: Picks, budget: int) -> Picks:
    picks = labelled[:, :0]
    for step in range(budget + min(EXCHANGES, 2 * budget) * (budget > 1)):
        picks = picks if step < budget else picks[:, 1:]
        taken = torch.cat([labelled, picks], dim=1)
        best = first_max(gains(taken).nan_to_num().scatter(1, taken, -torch.inf), 1)
        picks = torch.cat([picks, best[:, None]], dim=1)
    return picks


@cache
def _trained(device: torch.device) -> GainModel:
    with seeded(0):
        model = GainModel()
    model.load_state_dict(load_file(WEIGHTS))
    return model.to(device).eval().requires_grad_(False)
