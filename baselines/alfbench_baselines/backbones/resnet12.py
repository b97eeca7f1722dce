"""ResNet-12 as MetaOptNet has it (Lee, Maji, Ravichandran and Soatto, 2019)."""

from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, max_pool2d, pad

from alfbench import Backbone

WIDTHS = (3, 64, 160, 320, 640)
DROP_RATE = 0.1
RAMP_IMAGES = 16_800_000  # the authors' 40,000 passes, of 420 images on average

_FROM_LEARN2LEARN = {
    r"^features\.": "",
    **{rf"^layer{number + 1}\.0\.": f"{number}." for number in range(4)},
}


class DropBlock(nn.Module):
    """Zeroes square patches (Ghiasi, Lin and Le, 2018), at a rate that grows during training."""

    def __init__(self, size: int, channels: int) -> None:
        super().__init__()
        self.size, self.channels = size, channels
        self.images_seen: Tensor
        self.register_buffer("images_seen", torch.tensor(0))

    def forward(self, maps: Tensor) -> Tensor:
        if not self.training:
            return maps
        side, size = maps.shape[2], min(self.size, maps.shape[2])
        self.images_seen += maps.shape[0] * maps.shape[1] // self.channels
        rate = DROP_RATE * (self.images_seen / RAMP_IMAGES).clamp(max=1)
        corners = side - size + 1
        seeds = torch.rand_like(maps[..., :corners, :corners]) < rate * (side / size / corners) ** 2
        kept = 1 - max_pool2d(pad(seeds.to(maps.dtype), (size - 1,) * 4), size, stride=1)
        return maps * (kept / kept.mean())


class Block(nn.Module):
    def __init__(self, inputs: int, width: int, drop: nn.Module) -> None:
        super().__init__()
        self.conv1, self.conv2, self.conv3 = (_conv(n, width, 3) for n in (inputs, width, width))
        self.bn1, self.bn2, self.bn3 = (nn.BatchNorm2d(width) for _ in range(3))
        self.downsample = nn.Sequential(_conv(inputs, width, 1), nn.BatchNorm2d(width))
        self.drop = drop

    def forward(self, maps: Tensor) -> Tensor:
        inner = leaky_relu(self.bn1(self.conv1(maps)), 0.1)
        inner = leaky_relu(self.bn2(self.conv2(inner)), 0.1)
        total = self.bn3(self.conv3(inner)) + self.downsample(maps)
        return self.drop(leaky_relu(max_pool2d(total, 2), 0.1))


def _conv(inputs: int, width: int, size: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, width, size, padding=size // 2, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out", nonlinearity="leaky_relu")
    return convolution


def _build(side: int, pooled: bool) -> nn.Module:
    patch = 5 if side > 32 else 2
    blocks = [
        Block(inputs, width, DropBlock(patch, width) if number >= 2 else nn.Dropout(DROP_RATE))
        for number, (inputs, width) in enumerate(pairwise(WIDTHS))
    ]
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1) if pooled else nn.Identity())


_backbone = partial(Backbone, foldable=True, renames=_FROM_LEARN2LEARN)
resnet12 = _backbone(
    "resnet12",
    "ResNet-12: 2,560 features at 32 pixels, 16,000 at 84",
    partial(_build, pooled=False),
)
resnet12_pooled = _backbone(
    "resnet12-pooled", "The same, averaged over space: 640 features", partial(_build, pooled=True)
)
