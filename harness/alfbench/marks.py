"""What a reader must know before comparing a learner's figures with another's."""

from typing import NamedTuple

_FROM_IMAGENET = ("mini-imagenet", "tiered-imagenet")
_SHARE_CLASSES_WITH_IMAGENET = ("fc100", "cifar-fs", "cifar10", "cifar100", "cub")
_NOT_PHOTOGRAPHS_OF_OBJECTS = ("omniglot", "svhn")

UNKNOWN_DATA = "data that alfbench cannot see"


class Mark(NamedTuple):
    mark: str
    note: str


TRANSDUCTIVE = Mark(
    "transductive", "Batch norm uses the statistics of the queries, so they inform one another."
)


def overlap(pretraining: str | None, dataset: str | None, who: str = "The") -> list[Mark]:
    """A backbone that has seen the test classes is no longer learning them from a few labels."""
    knows_imagenet = "ImageNet" in (pretraining or "")
    if pretraining is None or (knows_imagenet and dataset in _NOT_PHOTOGRAPHS_OF_OBJECTS):
        return []
    start = f"{who} backbone came with weights from {pretraining}, which"
    if knows_imagenet and dataset in _FROM_IMAGENET:
        return [Mark("has seen the test classes", f"{start} holds these very test images.")]
    if knows_imagenet and dataset in _SHARE_CLASSES_WITH_IMAGENET:
        return [Mark("has seen test classes", f"{start} overlaps the test classes.")]
    return [Mark("may have seen test classes", f"{start} may overlap the test classes.")]
