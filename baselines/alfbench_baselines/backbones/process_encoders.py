"""The image encoders of the two neural processes of Gao et al. (2022)."""

import torch
from torch import Tensor, nn

from alfbench import Backbone
from alfbench_baselines.toolbox.initialisation import keep_variance

WIDTH = 64


class Residual(nn.Module):
    def __init__(self, stride: int) -> None:
        super().__init__()
        self.inner = nn.Sequential(
            nn.Conv2d(WIDTH, WIDTH, 3, stride, 1), nn.ReLU(), nn.Conv2d(WIDTH, WIDTH, 3, 1, 1)
        )
        self.shortcut = nn.Conv2d(WIDTH, WIDTH, 1, stride)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.inner(maps) + self.shortcut(maps)).relu()


class TwoEncoders(nn.Module):
    """An image's 256 features as a context point, and then its 256 as a query."""

    def __init__(self, side: int) -> None:
        super().__init__()
        self.context, self.query = _residual_encoder(side), _residual_encoder(side)
        keep_variance(self)

    def forward(self, images: Tensor) -> Tensor:
        return torch.cat([self.context(images - 0.5), self.query(images - 0.5)], dim=1)


def _residual_encoder(side: int) -> nn.Module:
    # Small images would run out of pixels, so a stage halves only a map that is wider than 2.
    stages = [Residual(stride=2 if side >> number > 2 else 1) for number in range(1, 5)]
    stem = nn.Conv2d(3, WIDTH, 5, 2, 2)
    return nn.Sequential(stem, nn.ReLU(), *stages, nn.AdaptiveMaxPool2d(2), nn.Flatten())


def _small_encoder(side: int) -> nn.Module:
    maps = nn.Sequential(
        *(nn.Conv2d(3, 32, 3, 2, 1), nn.ReLU()),
        *(nn.Conv2d(32, 48, 3, 2, 1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(48, 64, 3, 2, 1), nn.ReLU(), nn.Flatten()),
    )
    return nn.Sequential(maps, nn.Linear(maps(torch.zeros(1, 3, side, side)).numel(), 64))


cnp_encoders = Backbone("cnp-encoders", "CNP's two residual encoders", TwoEncoders)
anp_encoder = Backbone("anp-encoder", "ANP's three strided convolutions", _small_encoder)
