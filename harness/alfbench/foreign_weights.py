"""Weights that alfbench did not train: a user's state dictionary, or learn2learn's."""

import re
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from alfbench.backbone import Standardise
from alfbench.errors import InputError

# The mean and deviation that turn values from 0 to 1 into those that the weights were trained on.
PIXEL_SCALES = {
    "0-1": ((0.0,) * 3, (1.0,) * 3),
    "0-255": ((0.0,) * 3, (1 / 255,) * 3),
    "imagenet": ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
}


def read_weights(path: Path) -> dict[str, Tensor]:
    """Nothing in the file is run."""
    if not path.is_file():
        raise InputError(f"{path}: no such file of weights")
    try:
        if path.suffix.lower() == ".safetensors":
            state = load_file(path)
        else:
            state = torch.load(path, map_location="cpu", weights_only=True)
        # learn2learn's MAML and torch's DataParallel both wrap a model as `module`.
        return {re.sub(r"^(module\.)+", "", key): value.detach() for key, value in state.items()}
    except Exception as error:  # torch.load has no one error for a damaged file
        raise InputError(
            f"{path}: not a dictionary of tensors; save it with `torch.save(model.state_dict(), …)`"
        ) from error


def read_classifier(path: Path) -> dict[str, Tensor]:
    """The linear layer on top of one of learn2learn's models, if there is one."""
    layer = {k: v for k, v in read_weights(path).items() if k.startswith("classifier.")}
    return layer if layer.keys() == {"classifier.weight", "classifier.bias"} else {}


def load_backbone(
    backbone: nn.Module, path: Path, renames: Mapping[str, str], pixels: str
) -> nn.Module:
    weights, own = read_weights(path), backbone.state_dict()
    renamed = {_renamed(key, renames): value for key, value in weights.items()}
    for key, value in own.items():
        if key in renamed and renamed[key].shape != value.shape:
            shapes = f"{tuple(renamed[key].shape)}, where the backbone has {tuple(value.shape)}"
            raise InputError(f"{path}: {key} has shape {shapes}; name the right `backbone`")
        if key not in renamed and not key.endswith(("num_batches_tracked", "images_seen")):
            raise InputError(f"{path}: has no weights for the backbone's {key}")
    backbone.load_state_dict(renamed, strict=False)
    return nn.Sequential(Standardise(*PIXEL_SCALES[pixels]), backbone)


def _renamed(key: str, renames: Mapping[str, str]) -> str:
    for pattern, replacement in renames.items():
        key = re.sub(pattern, replacement, key)
    return key
