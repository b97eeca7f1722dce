"""Conv4 (Vinyals et al., 2016), initialised as learn2learn does."""

from torch import nn

from alfbench import Backbone

_FROM_LEARN2LEARN = {r"^features\.": "", r"\.conv\.": ".0.", r"\.normalize\.": ".1."}


def conv_blocks(channels: int, count: int = 4) -> nn.Sequential:
    """Four give 4 × `channels` features for images of 32 pixels, and 25 × for 84."""
    blocks = [_block(channels if number else 3, channels) for number in range(count)]
    return nn.Sequential(*blocks)


def _block(inputs: int, channels: int) -> nn.Module:
    convolution, norm = nn.Conv2d(inputs, channels, 3, padding=1), nn.BatchNorm2d(channels)
    assert convolution.bias is not None
    nn.init.xavier_uniform_(convolution.weight)
    nn.init.zeros_(convolution.bias)
    nn.init.uniform_(norm.weight)
    # Pooling and ReLU commute, and this order leaves ReLU a quarter of the work.
    return nn.Sequential(convolution, norm, nn.MaxPool2d(2), nn.ReLU())


def _conv4(name: str, channels: int) -> Backbone:
    summary = f"Four convolutional blocks of {channels} channels"
    return Backbone(
        name, summary, lambda side: conv_blocks(channels), foldable=True, renames=_FROM_LEARN2LEARN
    )


conv4, conv4_32 = _conv4("conv4", 64), _conv4("conv4-32", 32)
