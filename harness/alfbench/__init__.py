"""alfbench: when only a few examples can be labelled, which ones, and how much does it matter?"""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from alfbench.backbone import Backbone as Backbone
    from alfbench.backbone import pretrained as pretrained
    from alfbench.data.download import Download as Download
    from alfbench.data.images import Dataset as Dataset
    from alfbench.data.parts import Chunk as Chunk
    from alfbench.data.parts import Found as Found
    from alfbench.data.parts import Split as Split
    from alfbench.data.reader import Reader as Reader
    from alfbench.errors import InputError as InputError
    from alfbench.geometry import Geometry as Geometry
    from alfbench.head import Head as Head
    from alfbench.head import Sizes as Sizes
    from alfbench.learner import Learner as Learner
    from alfbench.listing import catalogue as catalogue
    from alfbench.lookahead import Examples as Examples
    from alfbench.lookahead import Lookahead as Lookahead
    from alfbench.metrics import on_circle as on_circle
    from alfbench.network import Network as Network
    from alfbench.planning import plan as plan
    from alfbench.pool import Pool as Pool
    from alfbench.results import Results as Results
    from alfbench.runner import run as run
    from alfbench.selection.choosing import select as select
    from alfbench.selector_traits import traits as traits
    from alfbench.side_by_side import SideBySide as SideBySide
    from alfbench.tensors import chunks as chunks
    from alfbench.tensors import first_max as first_max
    from alfbench.tensors import one_hot as one_hot
    from alfbench.tensors import seeded as seeded
    from alfbench.tensors import take as take
    from alfbench.training.embed import embed as embed
    from alfbench.training.lessons import Lessons as Lessons
    from alfbench.training.recipe import Recipe as Recipe
    from alfbench.training.train import train as train

# OpenMP's idle threads spin for long by default, which makes a run crawl on shared cores.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")

# Each name is imported on first use, so that `alfbench --help` need not wait for torch.
_MODULES = {
    "Backbone": "backbone",
    "Chunk": "data.parts",
    "Dataset": "data.images",
    "Download": "data.download",
    "Examples": "lookahead",
    "Found": "data.parts",
    "Geometry": "geometry",
    "Head": "head",
    "InputError": "errors",
    "Learner": "learner",
    "Lessons": "training.lessons",
    "Lookahead": "lookahead",
    "Network": "network",
    "Pool": "pool",
    "Reader": "data.reader",
    "Recipe": "training.recipe",
    "Results": "results",
    "SideBySide": "side_by_side",
    "Sizes": "head",
    "Split": "data.parts",
    "catalogue": "listing",
    "chunks": "tensors",
    "embed": "training.embed",
    "first_max": "tensors",
    "on_circle": "metrics",
    "one_hot": "tensors",
    "plan": "planning",
    "pretrained": "backbone",
    "run": "runner",
    "seeded": "tensors",
    "select": "selection.choosing",
    "take": "tensors",
    "train": "training.train",
    "traits": "selector_traits",
}
__all__ = list(_MODULES)


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'alfbench' has no attribute {name!r}")
    return getattr(import_module(f"alfbench.{_MODULES[name]}"), name)
