"""Joins runs, and the shards of a run, into one folder of results."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import combinations, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from alfbench_reports import manifest as manifests
from alfbench_reports.escaping import spreadsheet
from alfbench_reports.folder import (
    EPISODES,
    EXHIBIT,
    MANIFEST,
    PROBES,
    ResultsError,
    Rows,
    StoredRun,
    write_json,
)
from alfbench_reports.manifest import KEY, SETTING, Subject, differences

_AXES = ("datasets", "learners", "shots", "stratification", "selectors")
_PATHS = ("checkpoint", "weights")  # their contents are compared, by hash
_PROTOCOL = ("seed", "episodes", "per_round", "published", "learners")


def refuse_conflicts(runs: Sequence[StoredRun]) -> None:
    for first, second in combinations(runs, 2):
        for subject, difference in _conflicts(first, second):
            if difference:
                where = f"{first.folder} and {second.folder}"
                raise ResultsError(f"{where} cannot be merged: {subject} differs in {difference}")


def merge(runs: Sequence[StoredRun], folder: Path) -> None:
    """Where runs hold the same cell, the first one's figures stand."""
    write_json(folder / MANIFEST, _manifest(runs))
    _write_rows([run.episodes for run in runs], folder / EPISODES)
    if probes := [run.probes for run in runs if run.probes]:
        _write_rows(probes, folder / PROBES)
    if summaries := [rows for run in runs if len(rows := run.summarised_probes)]:
        pd.concat(summaries).map(spreadsheet).to_csv(folder / "spearman.csv", index=False)
    if exhibits := [exhibit for run in runs if (exhibit := run.exhibit)]:
        alike = [each for each in exhibits if all(each[k] == exhibits[0][k] for k in SETTING)]
        picks = {name: chosen for each in alike for name, chosen in each["picks"].items()}
        write_json(folder / EXHIBIT, exhibits[0] | {"picks": picks}, indent=None)


def _conflicts(first: StoredRun, second: StoredRun) -> Iterable[tuple[str, str]]:
    """Each thing that both runs name, and how the two differ."""
    ours, theirs = first.manifest["selectors"], second.manifest["selectors"]
    for name in (name for name in ours if name in theirs):
        for part in ("code", "parameters"):
            yield f"selector {name!r}", f"its {part}" * (ours[name][part] != theirs[name][part])

    for pair in dict.fromkeys((b["dataset"], b["learner"]) for b in first.manifest["banks"]):
        one, other = Subject(first.manifest, *pair), Subject(second.manifest, *pair)
        if not other.banks:
            continue
        yield str(one), differences(_protocol(one), _protocol(other))
        for setting in first.episodes.groups:
            if setting[:2] == pair and setting in second.episodes.groups:
                # One run may hold further checkpoints, for settings that the other lacks.
                a, b = ({k.get("weights") or k["features"] for k in s.banks} for s in (one, other))
                yield str(one), "weights" * (not (a <= b or b <= a))
                if _is_whole(first) and _is_whole(second):
                    a, b = (r.episodes.distinct(setting, "training_seed") for r in (first, second))
                    yield str(one), "training seeds" * (a != b)

    for shard, peer in product(_shards(first), _shards(second)):
        if (shard["name"], shard["shard"]["count"]) == (peer["name"], peer["shard"]["count"]):
            fields = (key for key in shard["suite"] | peer["suite"] if key != "time_limit")
            changed = [key for key in fields if shard["suite"].get(key) != peer["suite"].get(key)]
            yield f"the sharded suite {shard['name']!r}", ", ".join(changed)


def _shards(run: StoredRun) -> list[dict[str, Any]]:
    return [part for part in manifests.runs(run.manifest) if "suite" in part]


def _protocol(subject: Subject) -> dict[str, Any]:
    head_code = subject.first("head_code")  # which version 0.1.0 did not record
    return subject.episodes | {
        **({"the code of its head": [head_code]} if head_code else {}),
        "episodes": subject.suite["episodes"],
        "per_round": subject.suite.get("per_round"),
        "the learner's options": _options(subject),
        "alfbench's version": subject.first("version", subject.manifest["versions"]["alfbench"]),
    }


def _options(subject: Subject) -> list[dict[str, Any]]:
    """Those of a learner with a name of the user's. Any other's label spells them out."""
    choices = (choice for choice in subject.suite["learners"] if isinstance(choice, dict))
    return [
        {key: value for key, value in options.items() if key not in _PATHS} | {"learner": name}
        for choice in choices
        for name, options in choice.items()
        if options.get("name") == subject.learner
    ]


def _is_whole(run: StoredRun) -> bool:
    return not manifests.missing_shards(run.manifest)


def _manifest(runs: Sequence[StoredRun]) -> dict[str, Any]:
    parts = [run.manifest for run in runs]
    suite = parts[0]["suite"] | {
        "name": " + ".join(_distinct(str(part["suite"]["name"]) for part in parts)),
        **{axis: _distinct(v for part in parts for v in part["suite"][axis]) for axis in _AXES},
    }
    banks: dict[tuple[str, ...], dict[str, Any]] = {}
    for part in parts:
        own = {key: part["suite"].get(key) for key in _PROTOCOL}
        for bank in part["banks"]:
            key = bank["dataset"], bank["learner"], bank.get("weights") or bank["features"]
            banks.setdefault(key, {"suite": own, "version": part["versions"]["alfbench"]} | bank)
    failed = [cell for part in parts for cell in part["failed"]]
    for run in filter(_is_whole, runs):
        failed = _still_failed(failed, run)
    return {key: value for key, value in parts[0].items() if key != "shard"} | {
        "suite": suite,
        "runs": _distinct(run for part in parts for run in manifests.runs(part)),
        "banks": list(banks.values()),
        "selectors": {name: each for part in parts for name, each in part["selectors"].items()},
        "not_applicable": _distinct(each for part in parts for each in part["not_applicable"]),
        "failed": _distinct(failed),
    }


def _still_failed(failed: list[dict[str, Any]], run: StoredRun) -> list[dict[str, Any]]:
    """Without the cells that this run has the whole of."""
    own = {tuple(cell[name] for name in KEY) for cell in run.manifest["failed"]}
    distinct = cache(Rows.distinct)

    def finished(cell: dict[str, Any]) -> bool:
        rows = run.probes if cell["analysis"] else run.episodes
        setting, selector = tuple(cell[name] for name in SETTING), cell["selector"]
        if (*setting, selector) in own or rows is None or setting not in rows.groups:
            return False
        return selector in distinct(rows, setting, "selector")

    return [cell for cell in failed if not finished(cell)]


def _write_rows(sources: list[Rows], path: Path) -> None:
    schema = pa.unify_schemas([rows.schema for rows in sources], promote_options="permissive")
    identity = [name for name in ("selector", "training_seed", "episode") if name in schema.names]
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for setting in dict.fromkeys(setting for rows in sources for setting in rows.groups):
            tables = [rows.table(setting) for rows in sources if setting in rows.groups]
            table = pa.concat_tables([schema.empty_table(), *tables], promote_options="permissive")
            keys = table.select(identity).to_pandas(ignore_metadata=True).drop_duplicates()
            keys["selector"] = pd.factorize(keys["selector"])[0]
            writer.write_table(table.take(np.asarray(keys.sort_values(identity).index)))


def _distinct(values: Iterable[Any]) -> list[Any]:
    return list({repr(value): value for value in values}.values())
