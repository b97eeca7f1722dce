"""A start for networks without batch norm."""

from torch import nn


def keep_variance(network: nn.Module) -> None:
    """He et al. (2015). From torch's default, the output barely depends on the input."""
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
