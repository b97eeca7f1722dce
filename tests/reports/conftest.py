"""Results that are made up by hand, in the form that a run stores."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from alfbench_reports import analyse
from alfbench_reports.folder import StoredRun


@dataclass
class MadeUp:
    manifest: dict = field(
        default_factory=lambda: {
            "format": 1,
            "suite": {"name": "made-up", "seed": 0, "shots": [1, 5]}
            | {axis: [] for axis in ("datasets", "learners", "selectors")}
            | {"stratification": ["full", "train", "none"]},
            "versions": {"alfbench": "0"},
            "device": "cpu",
            "banks": [],
            "selectors": {},
            "not_applicable": [],
            "failed": [],
        }
    )
    frames: list = field(default_factory=list)

    def add(self, scores, learner="l", shots=1, stratification="train", bank=None, **columns):
        """A setting. Scores are `[episode]` or `[seed, episode]`; other columns are by selector."""
        dataset = (bank or {}).get("dataset", "d")
        key = {"dataset": dataset, "learner": learner, "shots": shots}
        shape = {"ways": 5, "pool": 9, "queries": 3, "heldout": 0, "initial": 0, "imbalance": None}
        entry = {"dataset": dataset, "learner": learner, "origin": "made up", "shape": shape}
        entry |= {"features": "f", "examples": 99, "repeats": 0} | (bank or {})
        if entry not in self.manifest["banks"]:
            self.manifest["banks"].append(entry)
        for name, values in scores.items():
            role = "bound" if "oracle" in name or name == "all-labels" else "selector"
            self.manifest["selectors"].setdefault(
                name, {"role": role, "code": "c", "parameters": {}}
            )
            seed, episode = np.indices(np.atleast_2d(values).shape).reshape(2, -1)
            self.manifest["suite"]["episodes"] = int(episode.max()) + 1
            rows = key | {"stratification": stratification, "selector": name, "episode": episode}
            rows |= {"score": np.ravel(values), "heldout": np.nan, "fell_back": False}
            rows |= dict.fromkeys(["classes_covered", "pick_distance", "pick_agreement"], 1)
            rows |= {"curve_labels": [[5]] * len(seed)}
            rows |= {"training_seed": seed} if np.ndim(values) == 2 else {}
            rows |= {column: given.get(name, np.nan) for column, given in columns.items()}
            self.frames.append(pd.DataFrame(rows))
        return self

    def fail(self, selector, error="it broke", **key):
        key = {"dataset": "d", "learner": "l", "shots": 1, "stratification": "train"} | key
        self.manifest["failed"].append(
            key | {"selector": selector, "error": error, "analysis": False}
        )
        return self

    def write(self, name="run", keep=None):
        """`keep` is a query that chooses rows."""
        folder, rows = Path(name), pd.concat(self.frames, ignore_index=True)
        if "training_seed" in rows:
            rows = rows.astype({"training_seed": "Int64"})
        folder.mkdir(exist_ok=True)
        (rows.query(keep) if keep else rows).to_parquet(folder / "episodes.parquet", index=False)
        (folder / "manifest.json").write_text(json.dumps(self.manifest))
        return folder

    def analyse(self, probes=()):
        run = StoredRun(self.write("analysed"))
        return analyse(run.frames(run.episodes), probes, run.manifest)


@pytest.fixture
def made_up():
    return MadeUp
