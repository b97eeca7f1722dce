"""What passes between the driver, which plans and stores, and whoever computes."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from alfbench.episodes import Shape
from alfbench.errors import SelectorError, describe
from alfbench.measures import Accuracy, CandidateCorrelation, Measures

METHODS = "methods"  # the name of the parcel that holds each method's `Portable`


class Parcel:
    """A value that travels as bytes, which a scheduler can pass on without running its code."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def open(self) -> Any:
        if isinstance(content := self._content, bytes):
            self._content = pickle.loads(content)
        return self._content

    def __reduce__(self) -> tuple[Any, ...]:
        content = self._content
        return Parcel, (content if isinstance(content, bytes) else cloudpickle.dumps(content),)


Parcels = Mapping[str, Parcel]  # by the hash of their content


class Supplies(NamedTuple):
    """The names of the parcels that a stage's batches are made of."""

    bank: str
    head: str
    validation: str | None
    lens: str | None
    pixels: str | None
    targets: str | None


@dataclass(frozen=True)
class Setup:
    """A stage, as a worker needs to know it."""

    supplies: Supplies
    shape: Shape
    seed: int
    batch_size: int  # on a CPU


@dataclass(frozen=True)
class Trial:
    """A cell, as a worker needs to know it."""

    key: str  # in the store
    method: str  # a hash, as two data sets may each have their own `mine.py`
    measure: Accuracy | CandidateCorrelation


@dataclass(frozen=True)
class Job:
    setup: Setup
    block: range
    trials: tuple[Trial, ...]


class Failure(NamedTuple):
    first: int
    last: int  # of the episodes in which it may have arisen
    cause: str

    @classmethod
    def of(cls, error: BaseException, numbers: range) -> "Failure":
        if not isinstance(error, SelectorError):
            return cls(numbers[0], numbers[-1], describe(error))
        numbers = numbers if error.row is None else numbers[error.row :][:1]
        return cls(numbers[0], numbers[-1], str(error))

    def __str__(self) -> str:
        several = self.last > self.first
        where = f"episodes {self.first} to {self.last}" if several else f"episode {self.first}"
        return f"{where}: {self.cause}"


Outcomes = dict[Trial, Measures | Failure]


def joined(parts: list[Measures]) -> Measures:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
