"""The learnt selector. The contract that every selector meets is tested elsewhere."""

import torch

import alfbench
from alfbench import seeded
from alfbench.hashing import file_digest
from alfbench_baselines.selectors.learned_gain import SAMPLE, WEIGHTS, learned_gain, search
from alfbench_baselines.toolbox.signals import Signals
from support import make_pool, real_features


def test_the_weights_are_named_by_their_hash():
    assert WEIGHTS.stem.endswith(file_digest(WEIGHTS)[:12])


def test_signals_ignore_the_features_scale_orientation_and_number():
    features, seeds = real_features(2), torch.arange(40).view(8, 5).repeat(2, 1, 1)
    with seeded(0):
        rotation = torch.linalg.qr(torch.randn(300, 256, dtype=torch.double)).Q.T
    picks = torch.tensor([[3, 9], [50, 7]])
    moved = Signals(1e4 * features @ rotation, seeds)(picks)
    torch.testing.assert_close(moved, Signals(features, seeds)(picks), atol=1e-6, rtol=1e-6)


def test_exchanges_undo_a_greedy_mistake():
    """On a line, the best single point is the middle one, and the best two are not."""
    line = torch.tensor([0.0, 1, 2, 6, 10, 11, 12])
    apart = (line[:, None] - line).abs()

    def gains(picks):
        nearest = torch.cat([torch.full((1, 7), 99), apart[picks[0]]]).amin(0)
        return -torch.minimum(apart, nearest).square().sum(1)[None]

    assert 3 not in search(gains, torch.empty(1, 0, dtype=torch.long), 2)


def test_it_finds_each_of_five_even_clusters_in_a_pool_larger_than_its_sample():
    with seeded(0):
        classes = torch.randint(5, (2 * SAMPLE,))
        features = torch.randn(5, 64)[classes] + torch.randn(len(classes), 64)
    assert classes[learned_gain(make_pool(features[None]), 5)[0]].unique().tolist() == [*range(5)]


def test_it_beats_the_mixture_on_real_features():
    suite = {"datasets": {"name": "fc100", "split": "val"}, "learners": "protonet", "shots": 1}
    suite |= {"selectors": ["gmm", "learned-gain"], "episodes": 50, "queries": 50}
    mixture, learnt = alfbench.run(suite).summary["mean"]
    assert learnt > mixture + 1
