"""Training as a plain classifier of the base classes, with no episodes."""

from collections.abc import Iterator

from torch import Tensor

from alfbench import Lessons, Network


class Pretrained(Network):
    """The head's `prior` is the classifier."""

    episodic = False

    def losses(self, lessons: Lessons, update: int) -> Iterator[Tensor]:
        pixels, classes = lessons.images(update)
        logits = self.head.prior(self.embed(pixels)[None], lessons.ways)
        recipe = lessons.recipe
        yield self.metric.loss(
            logits / recipe.temperature, classes[None], recipe.label_smoothing
        ).sum()
