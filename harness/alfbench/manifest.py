"""`manifest.json`: what was run, on what, with which code."""

import json
import platform
from collections.abc import Iterable
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch

from alfbench.cells import Plan, Stage
from alfbench.errors import InputError
from alfbench.scheduler import StageRun

FORMAT = 1


def refuse_foreign_folder(folder: Path, suite: str | None, files: Iterable[str]) -> None:
    """A rerun replaces its own suite's files, and nothing else."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, where a folder for the results was expected")
    try:
        owner = json.loads((folder / "manifest.json").read_bytes())["suite"]["name"]
    except (OSError, ValueError, LookupError, TypeError):
        if present := [name for name in files if (folder / name).exists()]:
            message = f"holds a {present[0]} that no finished run wrote; choose another --out"
            raise InputError(f"{folder}: {message}") from None
    else:
        if owner != suite:
            raise InputError(
                f"{folder}: holds the results of suite {owner!r}; choose another --out"
            )


def build_manifest(plan: Plan, runs: dict[Stage, StageRun], device: torch.device) -> dict[str, Any]:
    methods = {cell.method.label: cell.method for cell in plan.cells}
    stages = {(*cell.setting[:2], cell.stage): runs[cell.stage] for cell in plan.cells}
    libraries = ("alfbench", "torch", "numpy", "scipy", "pandas")
    return {
        "format": FORMAT,
        "suite": plan.suite.model_dump(mode="json", exclude_none=True),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in libraries},
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        "banks": [
            {
                "dataset": dataset,
                "learner": learner,
                "origin": stage.source.origin,
                "shape": asdict(stage.shape),
                "features": run.bank.digest,
                "examples": len(run.bank.features),
                "repeats": run.bank.repeats,
                "validation": run.validation_bank and run.validation_bank.digest,
                **{key: run.bank.provenance.get(key) for key in ("images", "weights", "training")},
            }
            for (dataset, learner, stage), run in stages.items()
        ],
        "selectors": {
            label: {"role": method.role, "code": method.code, "parameters": method.parameters}
            for label, method in methods.items()
        },
        "not_applicable": [asdict(skipped) for skipped in plan.not_applicable],
        "failed": [
            {**cell.key, "error": error, "analysis": cell in plan.probes}
            for run in runs.values()
            for cell, error in run.failures.items()
        ],
    }
