"""learn2learn's models and loops, as its examples use them. ci/learn2learn.sh builds it."""

import sys
from types import ModuleType

import pytest
import torch
from torch.nn.functional import cross_entropy

sys.modules.setdefault("cvxpy", ModuleType("cvxpy"))  # qpth imports it for a solver not used here
l2l = pytest.importorskip("learn2learn")

CHANNELS = {"protonet": 64, "anil": 64, "maml": 32}


def cnn4(learner, side=32):
    channels = CHANNELS[learner]
    return l2l.vision.models.CNN4(5, channels, embedding_size=channels * (side // 16) ** 2)


def images(pixels, dtype=torch.float32):
    return pixels.permute(0, 3, 1, 2).contiguous().to(dtype) / 255


def maml(model, support, labels, queries, steps=1):
    """The adapted module, and its logits."""
    learner = l2l.algorithms.MAML(model, lr=0.5, first_order=not model.meta_training).clone()
    for _ in range(steps):
        learner.adapt(cross_entropy(learner(support), labels))
    with torch.set_grad_enabled(model.meta_training):
        return learner.module, learner(queries)


def anil(model, support, labels, queries):
    with torch.set_grad_enabled(model.meta_training):
        features = model.features(torch.cat([support, queries]))
    head = l2l.algorithms.MAML(
        model.classifier, lr=0.1, first_order=not model.meta_training
    ).clone()
    for _ in range(5):
        head.adapt(cross_entropy(head(features[: len(support)]), labels))
    return head.module, head(features[len(support) :])


def protonet(model, support, labels, queries):
    with torch.set_grad_enabled(model.meta_training):
        features = model.features(torch.cat([support, queries]))
    head = l2l.nn.PrototypicalClassifier(features[: len(support)], labels)
    return head, head(features[len(support) :])
