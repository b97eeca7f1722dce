"""Guesses, from a pool alone, at which of its examples share a class."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from alfbench import take

Square = Float[Tensor, "episode pool pool"]

TINY = 1e-12
SHARPNESS, ITERATIONS = 6, 8  # of soft k-means


def diagonal(matrix: Square) -> Float[Tensor, "episode pool"]:
    return matrix.diagonal(dim1=1, dim2=2)


def cosines(gram: Square) -> Square:
    scale = diagonal(gram).clamp(min=TINY).rsqrt()
    return (gram * scale[:, :, None]).mul_(scale[:, None])


def random_walk(neighbours: Int[Tensor, "episode pool neighbour"], like: Square) -> Square:
    """One step on the symmetrised graph of nearest neighbours."""
    edges = torch.zeros_like(like).scatter_(2, neighbours, 1)
    edges = edges + edges.mT
    return edges.div_(edges.sum(2, keepdim=True))


def smoothed(similarity: Square, walk: Square) -> Square:
    """The cosines once each example is replaced by the mean of its neighbours."""
    return cosines(walk @ similarity @ walk.mT)


def together(similarity: Square, seeds: Int[Tensor, "episode start cluster"]) -> Square:
    """How often two examples share a cluster, over several runs of soft spherical k-means."""
    closeness = take(similarity, seeds)
    for _ in range(ITERATIONS):
        shares = (SHARPNESS * closeness).softmax(2)
        products = (shares.flatten(1, 2) @ similarity).view_as(shares)
        closeness = products / (products * shares).sum(3, keepdim=True).clamp(min=TINY).sqrt()
    shares = (SHARPNESS * closeness).softmax(2).flatten(1, 2)
    return (shares.mT @ shares).div_(seeds.shape[1])
