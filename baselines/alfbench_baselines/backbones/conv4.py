"""Conv4 (Vinyals et al., 2016), initialised as learn2learn does."""

from torch import nn


def conv4(channels: int = 64) -> nn.Module:
    """Gives 4 × `channels` features for images of 32 pixels, and 25 × for 84."""
    return nn.Sequential(
        *(_block(inputs, channels) for inputs in (3, channels, channels, channels)), nn.Flatten()
    )


def _block(inputs: int, channels: int) -> nn.Module:
    convolution, norm = nn.Conv2d(inputs, channels, 3, padding=1), nn.BatchNorm2d(channels)
    assert convolution.bias is not None
    nn.init.xavier_uniform_(convolution.weight)
    nn.init.zeros_(convolution.bias)
    nn.init.uniform_(norm.weight)
    # Pooling and ReLU commute, and this order leaves ReLU a quarter of the work.
    return nn.Sequential(convolution, norm, nn.MaxPool2d(2), nn.ReLU())
