"""Trains the network of the `learned-gain` selector, on the bundled validation banks alone.

    python ci/train_learned_gain.py [--episodes N]

The selector plays episodes. At its steps an oracle records what each candidate would truly have
scored, and the network is fitted to all the records so far (DAgger: Ross et al., 2011).
"""

from collections.abc import Iterator
from hashlib import sha256

import torch
import typer
from safetensors.torch import save

import alfbench
from alfbench import take
from alfbench.batch import Batch
from alfbench.episodes import Shape
from alfbench.method import Method
from alfbench.protocol import Labelling
from alfbench.tensors import keep_freed_memory
from alfbench_baselines.selectors import learned_gain as selector
from alfbench_baselines.toolbox.signals import Signals

LEARNERS = ["protonet", "anil", "simpleshot", {"nearest-mean": {"backbone": "dinov2-small"}}]
SUITE = {
    "datasets": [
        {"name": "fc100", "split": "val"},
        {"name": "mini-imagenet", "split": "val", "learners": "protonet"},
    ],
    "learners": LEARNERS,
    "shots": 1,
    "selectors": "random",
}
ROUNDS, QUERIES, FAVOURITES, CANDIDATES = 3, 50, 56, 80
# Ways, pool per class and shots, in turn. The papers' two settings come most often.
SETTINGS = [
    (5, 100, 1),
    (5, 100, 5),
    (5, 100, 1),
    (5, 100, 5),
    (5, 30, 3),
    (3, 100, 2),
    (5, 100, 1),
]


def batches(episodes: int, seed: int) -> Iterator[tuple[Batch, int, Method]]:
    cells = alfbench.plan(SUITE).cells
    for number, cell in enumerate(cells):
        material = cell.stage.source.load(torch.device("cpu"), False)
        features, sizes = torch.as_tensor(material.bank.features), material.bank.class_sizes
        for start in range(0, episodes // len(cells), 2):
            ways, pool, shots = SETTINGS[start // 2 % len(SETTINGS)]
            shape = Shape(ways, pool, QUERIES, imbalance=1.0 if start % 4 else None)
            numbers, own_seed = range(start, start + 2), 1000 * seed + number
            batch = Batch(features, sizes, material.head, shape, own_seed, numbers)
            yield batch, ways * shots, cell.method


@torch.no_grad()
def records(
    model: selector.GainModel, batch: Batch, budget: int, method: Method
) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """Signals and true accuracies, for the model's favourite candidates and some others."""
    pool = Labelling(batch, method, by_class=False).mixed_pool(batch.initial)
    signals = Signals(pool.features, selector.draw_seeds(pool, pool.features.shape[1]))
    kept = []

    def gains(picks: torch.Tensor) -> torch.Tensor:
        inputs = signals(picks)
        predicted = model(inputs).scatter(1, picks, -torch.inf)
        priority = torch.rand_like(predicted).scatter(1, predicted.topk(FAVOURITES).indices, 2)
        candidates = priority.scatter(1, picks, -1).topk(CANDIDATES).indices
        correct = batch.query_lookahead(picks).gather(1, candidates)
        kept.append((take(inputs, candidates).half(), 100 * correct / (QUERIES * pool.ways)))
        return predicted

    selector.search(gains, batch.initial, budget)
    return kept


def fitted(inputs: torch.Tensor, accuracies: torch.Tensor) -> selector.GainModel:
    model, steps = selector.GainModel(), 6 * len(inputs) // 64
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    for _ in range(steps):
        rows = torch.randint(len(inputs), (64,))
        truth, guess = (
            v - v.mean(1, keepdim=True) for v in (accuracies[rows], model(inputs[rows]))
        )
        # Steps with many labels have small gains, and must not be drowned by the first ones.
        truth = truth / (truth.std(1, keepdim=True) + 0.5)
        error, reward = (
            (guess - truth).square().mean(),
            ((6 * guess).softmax(1) * truth).sum(1).mean(),
        )
        optimiser.zero_grad()
        (error - reward).backward()
        optimiser.step()
        schedule.step()
    return model.eval()


def train(episodes: int = 2700) -> None:
    torch.manual_seed(0)
    keep_freed_memory()
    model, seen = selector.GainModel().eval(), []
    for number in range(1, ROUNDS + 1):
        share = episodes * number // sum(range(ROUNDS + 1))  # later rounds play better, so more
        seen += [r for game in batches(share, number) for r in records(model, *game)]
        model = fitted(*map(torch.cat, zip(*seen, strict=True)))
        print(f"round {number}: {2 * len(seen):,} steps recorded", flush=True)
    weights = save(model.state_dict())
    out = selector.WEIGHTS.with_stem(f"learned_gain-{sha256(weights).hexdigest()[:12]}")
    out.write_bytes(weights)
    print(f"{out}: name it as WEIGHTS in learned_gain.py, and delete the old one")


if __name__ == "__main__":
    typer.run(train)
