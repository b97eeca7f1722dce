"""Backbones: registered ones, pretrained ones by their timm name, and a user's own."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from alfbench import registry
from alfbench.errors import InputError, describe, unknown_name
from alfbench.hashing import code_digest
from alfbench.user_code import execute


@dataclass(frozen=True)
class Backbone:
    name: str
    summary: str
    # Given the images' side, a module from images with values from 0 to 1 to their features.
    build: Callable[[int], nn.Module]
    side: int | None = None  # what images are resized to, if not that of the training images
    foldable: bool = False  # only `Conv2d` and `BatchNorm2d` mix its channels: see `SideBySide`
    ready: bool = False  # it needs no training: it has published weights, a user's, or none
    pretraining: str | None = None  # the data that it comes already trained on
    renames: Mapping[str, str] = field(default_factory=dict)  # from others' keys, by regex
    bundled: Path | None = None  # a folder of ready banks
    source: str = ""  # what else defines it, beside the module of `build`

    @property
    def is_file(self) -> bool:
        return self.name.lower().endswith(".py")

    @property
    def code(self) -> str:
        return (
            self.name
            + self.source
            + code_digest(getattr(self.build, "func", self.build).__module__)
        )


class Standardise(nn.Module):
    """From values between 0 and 1 to those that a network was trained on."""

    def __init__(self, mean: Sequence[float], deviation: Sequence[float]) -> None:
        super().__init__()
        self.moments: Tensor
        moments = torch.tensor([mean, deviation])[..., None, None]
        self.register_buffer("moments", moments, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        mean, deviation = self.moments.repeat(1, images.shape[1] // 3, 1, 1)
        return (images - mean) / deviation


def batch_norms(module: nn.Module) -> list[_BatchNorm]:
    return [part for part in module.modules() if isinstance(part, _BatchNorm)]


def find_backbone(name: str, folder: Path = Path()) -> Backbone:
    if name.lower().endswith(".py"):
        return _from_file(folder / Path(name).expanduser())
    if name.lower() in registry.registered("backbone"):
        return registry.load("backbone", name)
    import timm

    name, known = name.lower().removeprefix("timm/"), timm.list_pretrained()
    if name not in known and not timm.is_model_pretrained(name):
        names = [*registry.registered("backbone"), *get_close_matches(name, known, n=1)]
        raise InputError(unknown_name("backbone", name, names))
    config = _timm_config(name)
    data = "ImageNet" if re.search(r"in\d+k", config.tag or "") else "a large image collection"
    return pretrained(f"{config.architecture}.{config.tag}", data, config.input_size[-1])


def pretrained(name: str, data: str, side: int) -> Backbone:
    """A timm model without its classifier. Its weights are downloaded on first use."""
    inside = {"^": "1."}  # the model comes after `Standardise`
    summary, build = f"timm's {name}, pretrained on {data}", partial(_timm_model, name)
    return Backbone(
        name, summary, build, side, ready=True, pretraining=data, renames=inside, source=name
    )


def _timm_config(name: str) -> Any:
    import timm

    return timm.get_pretrained_cfg(name)


def _timm_model(name: str, side: int) -> nn.Module:
    import timm

    config = _timm_config(name)
    size: dict[str, Any] = {"img_size": side} if config.fixed_input_size else {}
    try:
        model = timm.create_model(name, pretrained=True, num_classes=0, **size)
    except Exception as error:  # the hub's client has many of its own
        raise InputError(f"could not get {name}'s weights: {describe(error)}") from error
    return nn.Sequential(Standardise(config.mean, config.std), model)


def _from_file(path: Path) -> Backbone:
    if not path.is_file():
        raise InputError(f"{path}: no such backbone file")
    module, code = execute(path)
    if not callable(make := getattr(module, "backbone", None)):
        raise InputError(f"{path} defines no function named `backbone`")

    def build(side: int) -> nn.Module:
        try:
            made: nn.Module = make()
            with torch.no_grad():
                made.eval()(torch.zeros(2, 3, side, side)).flatten(1)
        except Exception as error:
            problem = f"its backbone cannot embed {side} × {side} images: {describe(error)}"
            raise InputError(f"{path}: {problem}") from error
        if any(norm.running_mean is None for norm in batch_norms(made)):
            raise InputError(
                f"{path}: its batch norm keeps no running statistics, so an image's features would "
                "depend on its batch; set track_running_stats=True"
            )
        return made

    return Backbone(path.name, "A user's own", build, ready=True, source=code)
