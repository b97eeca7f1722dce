"""No network at all."""

from torch import nn

from alfbench import Backbone

pixels = Backbone(
    "pixels", "The image itself, shrunk to 16 × 16", lambda _: nn.Flatten(), 16, ready=True
)
