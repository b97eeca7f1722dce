"""`manifest.json`: what was run, on what, with which code."""

import json
import platform
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from alfbench.cells import Plan, Stage
from alfbench.errors import InputError
from alfbench.marks import overlap
from alfbench.method import Method
from alfbench.scheduler import StageRun
from alfbench.scheduler.shards import Shard
from alfbench.source import Source
from alfbench.suite.schema import Suite
from alfbench_reports.files import RESULT_FILES
from alfbench_reports.folder import MANIFEST

FORMAT = 1


def claim_folder(folder: Path, suite: Suite, shard: Shard | None) -> str:
    """A rerun replaces its own suite's files and nothing else. Returns the fields that changed."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, where a folder for the results was expected")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        before, held = manifest["suite"], _owner(manifest["suite"]["name"], manifest.get("shard"))
    except (OSError, ValueError, LookupError, TypeError):
        if present := [name for name in RESULT_FILES if (folder / name).exists()]:
            message = f"holds a {present[0]} that no finished run wrote; choose another --out"
            raise InputError(f"{folder}: {message}") from None
        folder.mkdir(parents=True, exist_ok=True)
        return ""
    if held != _owner(suite.name, shard.entry if shard else None):
        raise InputError(f"{folder}: holds the results of {held}; choose another --out")
    now = _fields(suite)
    return ", ".join(field for field in before if before[field] != now.get(field))


def _owner(suite: str | None, shard: dict[str, int] | None) -> str:
    return f"suite {suite!r}" + (", shard {index}/{count}".format_map(shard) if shard else "")


def _fields(suite: Suite) -> dict[str, Any]:
    return suite.model_dump(mode="json", exclude_none=True)


def build_manifest(
    plan: Plan, runs: dict[Stage, StageRun], device: str, shard: Shard | None
) -> dict[str, Any]:
    methods = {cell.method.label: cell.method for cell in plan.cells}
    banks: dict[tuple[str, str, Source], dict[str, Any]] = {}
    for cell in plan.cells:
        dataset, learner, source, lens = *cell.setting[:2], cell.stage.source, cell.stage.lens
        if (dataset, learner, source) not in banks:
            banks[dataset, learner, source] = _bank(dataset, learner, runs[cell.stage])
        marks = banks[dataset, learner, source]["marks"]
        for mark in (
            overlap(lens.pretraining, lens.dataset, f"The {lens.chosen.label}") if lens else []
        ):
            marks += [] if mark._asdict() in marks else [mark._asdict()]
    probes = set(plan.probes)
    libraries = ("alfbench", "torch", "numpy", "scipy", "pandas")
    return {
        "format": FORMAT,
        "suite": _fields(plan.suite),
        "versions": {"python": platform.python_version()} | {n: version(n) for n in libraries},
        "device": device,
        **({"shard": shard.entry} if shard else {}),
        "banks": list(banks.values()),
        "selectors": {label: _selector(method) for label, method in methods.items()},
        "not_applicable": [asdict(skipped) for skipped in plan.not_applicable],
        "failed": [
            {**cell.key, "error": f"{cell.method.label}, {failure}", "analysis": cell in probes}
            for cell in plan.cells + plan.probes
            if (failure := runs[cell.stage].failures.get(cell))
        ],
    }


def _bank(dataset: str, learner: str, run: StageRun) -> dict[str, Any]:
    source = run.stage.source
    return {
        "dataset": dataset,
        "learner": learner,
        "dataset_name": source.dataset,
        "learner_name": None if source.chosen.options.head else source.chosen.name,
        "origin": source.origin,
        "marks": [mark._asdict() for mark in source.marks],
        "training_seed": source.training_seed,
        "shape": asdict(run.stage.shape),
        **run.facts,
    }


def _selector(method: Method) -> dict[str, Any]:
    entry = {"role": method.role, "code": method.code, "parameters": method.parameters}
    sweep, diagnostic = method.sweep, method.sweep and method.traits.diagnostic
    return (
        entry
        | ({"sweep": sweep._asdict()} if sweep else {})
        | ({"diagnostic": diagnostic.__name__.replace("_", " ")} if diagnostic else {})
    )
