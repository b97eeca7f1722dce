"""Short names for two pretrained backbones. Any other goes by its timm name."""

from dataclasses import replace

from alfbench import pretrained
from alfbench_baselines.bundle import BANKS

dinov2_small = replace(
    pretrained("vit_small_patch14_dinov2.lvd142m", "LVD-142M, with ImageNet in it", side=224),
    name="dinov2-small",
    bundled=BANKS,
)
resnet18_84 = replace(pretrained("resnet18.a1_in1k", "ImageNet", side=84), name="resnet18-84")
