"""From the scores of complete entries to the tables of each track."""

from dataclasses import dataclass

import pandas as pd

from alfbench_reports.ranking import rank
from alfbench_reports.statistics import estimate


@dataclass(frozen=True)
class Track:
    """Each table has a row per entry, best first."""

    name: str
    overall: pd.DataFrame  # rank, mean, ci95, gain, gain_ci95
    parts: pd.DataFrame  # the gain by budget and by kind of pool, where the track has several
    cells: pd.DataFrame  # the gain by (dataset, learner, shots)
    episodes: int


def tracks(scores: pd.DataFrame) -> list[Track]:
    """`scores` has a row per entry, cell and episode.

    Its columns: name, track, dataset, learner, shots, pools, episode, score, and gain over random.
    """
    return [_track(str(name), rows) for name, rows in scores.groupby("track", sort=False)]


def _track(name: str, rows: pd.DataFrame) -> Track:
    # Cells may share an episode's classes and queries, so only their mean is an independent draw.
    means = rows.pivot_table(["score", "gain"], "episode", "name")
    overall = rank({entry: column.to_numpy() for entry, column in means["score"].items()})
    gain = estimate(means["gain"][overall.index].to_numpy()[None])

    def gains(by: str | list[str]) -> pd.DataFrame:
        return rows.pivot_table("gain", "name", by, sort=False).loc[overall.index]

    parts = [gains("shots").add_suffix("-shot"), gains("pools")]
    return Track(
        name,
        overall.assign(gain=gain.mean, gain_ci95=gain.ci95),
        pd.concat([overall[[]], *(part for part in parts if part.shape[1] > 1)], axis=1),
        gains(["dataset", "learner", "shots"]),
        len(means),
    )
