"""What a run's manifest says about a data set and learner. Older ones lack the optional keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

Manifest = Mapping[str, Any]

SETTING = ["dataset", "learner", "shots", "stratification"]
KEY = [*SETTING, "selector"]
BASELINE = "random"
ASSISTED = "full"  # the stratification that uses hidden labels


@dataclass(frozen=True)
class Metric:
    quantity: str
    unit: str
    gain_unit: str
    sign: int  # times a score, it makes higher better
    digits: int

    @property
    def label(self) -> str:
        return f"{self.quantity} ({self.unit})"


ACCURACY = Metric("accuracy", "%", "points", 1, 1)
METRICS = {
    "accuracy": ACCURACY,
    "pixels": Metric("error", "pixels", "pixels", -1, 2),
    "degrees": Metric("error", "degrees", "degrees", -1, 2),
}


@dataclass(frozen=True)
class Subject:
    """A data set and a learner."""

    manifest: Manifest
    dataset: str
    learner: str

    def __str__(self) -> str:
        return f"{self.dataset}, {self.learner}"

    @cached_property
    def banks(self) -> list[Mapping[str, Any]]:
        """One for each checkpoint."""
        pair = (self.dataset, self.learner)
        return [b for b in self.manifest["banks"] if (b["dataset"], b["learner"]) == pair]

    def first(self, key: str, default: Any = None) -> Any:
        return next((bank[key] for bank in self.banks if bank.get(key)), default)

    @property
    def suite(self) -> Mapping[str, Any]:
        """In merged results, each bank notes the suite that it was run with."""
        return {**self.manifest["suite"], **self.first("suite", {})}

    @property
    def metric_name(self) -> str:
        return self.first("metric", "accuracy")

    @property
    def metric(self) -> Metric:
        return METRICS[self.metric_name]

    @property
    def marks(self) -> list[tuple[str, str]]:
        """Each caveat, with the sentence that explains it."""
        marks = (mark for bank in self.banks for mark in bank.get("marks") or ())
        return list(dict.fromkeys((mark["mark"], mark["note"]) for mark in marks))

    @property
    def episodes(self) -> dict[str, Any]:
        """What decides the content of episode n. Both hashes cover the class sizes."""
        hashes = {bank.get("images") or bank["features"] for bank in self.banks}
        return {"seed": self.suite["seed"], **self.first("shape", {}), "data": sorted(hashes)}


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> str:
    """In words. A key that only one side has comes from another version, and is passed over."""
    return ", ".join(
        key if isinstance(first[key], list) else f"{key} ({first[key]} against {second[key]})"
        for key in first
        if key in second and first[key] != second[key]
    )


def setting_name(key: Mapping[str, Any]) -> str:
    return "{dataset}, {learner}, {shots}-shot, {stratification}".format_map(key)


def shards(manifest: Manifest) -> dict[tuple[str, int], set[int]]:
    """The shards that these results hold, for each suite and number of shards."""
    held: dict[tuple[str, int], set[int]] = {}
    for run in runs(manifest):
        if shard := run["shard"]:
            held.setdefault((run["name"], shard["count"]), set()).add(shard["index"])
    return held


def missing_shards(manifest: Manifest) -> list[str]:
    return [
        f"{suite}: shard {index} of {count} is missing"
        for (suite, count), held in shards(manifest).items()
        for index in range(1, count + 1)
        if index not in held
    ]


def runs(manifest: Manifest) -> list[dict[str, Any]]:
    """The runs that these results came from: one, unless they were merged."""
    own = {key: manifest.get(key) for key in ("versions", "device", "shard")}
    own |= {"suite": manifest["suite"]} if own["shard"] else {}  # for shards that are merged later
    return manifest.get("runs") or [{"name": manifest["suite"]["name"], **own}]


def problems(manifest: Manifest) -> list[str]:
    failed = [f"{setting_name(cell)}: {cell['error']}" for cell in manifest["failed"]]
    return list(dict.fromkeys(failed))
