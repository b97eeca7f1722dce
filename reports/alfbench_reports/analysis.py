"""From episodes to the data frames that every table and figure is drawn from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from alfbench_reports.correlations import (
    FEWEST_SELECTORS,
    Ranked,
    against_oracle,
    quality_against_accuracy,
    ranking_agreement,
)
from alfbench_reports.settings import KEY, SETTING, SettingEpisodes

Manifest = Mapping[str, Any]

_SUMMARY = [
    *KEY,
    *("episodes", "mean", "ci95", "gain", "gain_ci95", "classes_covered"),
    *("heldout", "heldout_ci95", "headroom", "headroom_low", "headroom_high"),
    *("pick_distance", "pick_agreement", "fallbacks", "role", "error"),
]
_CURVES = [*KEY, "labels", "mean", "ci95", "heldout", "heldout_ci95"]
_SPEARMAN = [
    "analysis",
    *SETTING,
    "selector",
    "against",
    "rho",
    "low",
    "high",
    "count",
    "undefined",
]


@dataclass(frozen=True)
class Analysis:
    summary: pd.DataFrame
    curves: pd.DataFrame
    spearman: pd.DataFrame


def analyse(
    settings: Iterable[pd.DataFrame], probes: Iterable[pd.DataFrame], manifest: Manifest
) -> Analysis:
    """`settings` gives each setting's episodes; `probes`, each selector's `rho` per episode."""
    roles = {label: entry["role"] for label, entry in manifest["selectors"].items()}
    summary, curves, ranked = [], [], []
    for episodes in settings:
        setting = SettingEpisodes(episodes, roles)
        summary += setting.summary()
        curves += setting.curves()
        selectors = [name for name, role in setting.roles.items() if role == "selector"]
        if len(selectors) >= FEWEST_SELECTORS:
            ranked.append(Ranked(setting.key, selectors, setting.means))
    summary += [
        failure | {"episodes": 0, "fallbacks": 0, "role": roles[failure["selector"]]}
        for failure in manifest["failed"]
        if not failure["analysis"]
    ]
    correlations = [
        *map(against_oracle, probes),
        *ranking_agreement(ranked),
        *(row for setting in ranked for row in quality_against_accuracy(setting)),
    ]
    return Analysis(
        pd.DataFrame(summary, columns=_SUMMARY),
        pd.DataFrame(curves, columns=_CURVES),
        pd.DataFrame(correlations, columns=_SPEARMAN).astype({"undefined": "Int64"}),
    )
