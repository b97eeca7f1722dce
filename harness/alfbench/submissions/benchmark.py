"""The leaderboard's suite in its two tracks: selectors play it, and stored picks are rescored."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alfbench.cells import Cell
from alfbench.errors import InputError, SelectorError
from alfbench.hashing import digest
from alfbench.planning import plan
from alfbench.progress import progress_bar
from alfbench.runner import run
from alfbench.submissions.replay import Replay
from alfbench.suite.loading import load_suite

# What each track changes in the suite.
TRACKS: dict[str, dict[str, Any]] = {
    "one round": {},
    "rounds of 5": {"per_round": 5, "shots": [5]},
}

Picks = dict[str, NDArray[np.int64]]  # for each cell, pool positions as [episode, label]
Scores = NDArray[np.float64]  # accuracy in percent, as [episode, cell]


class Key(NamedTuple):
    track: str
    dataset: str
    learner: str
    shots: int

    def __str__(self) -> str:
        return f"{self.track}: {self.dataset}, {self.learner}, {self.shots}-shot"


class Played(NamedTuple):
    picks: Picks
    scores: Scores


class Benchmark:
    """With a `seed`, its episodes are not the public ones. Gains are measured from `reference`."""

    def __init__(
        self,
        suite: str | Path = "leaderboard",
        seed: int | None = None,
        progress: bool = False,
        reference: str = "random",
    ) -> None:
        settings, document = load_suite(suite)
        if settings.stratification not in (["train"], ["none"]):
            raise InputError(f"{suite}: a leaderboard takes one stratification, `train` or `none`")
        self.suite, self.progress = suite, progress
        self.name, self.episodes = str(settings.name), settings.episodes
        self.baselines = settings.selectors
        self._seed = settings.seed if seed is None else seed
        self._fields = {key.lower(): value for key, value in document.content.items()}
        self._fields |= {"seed": self._seed, "selectors": [reference]}

    @cached_property
    def cells(self) -> dict[Key, Cell]:
        """Those of the reference."""
        return {
            Key(track, *cell.setting[:3]): cell
            for track, changes in TRACKS.items()
            for cell in plan(self._fields | changes).cells
        }

    @cached_property
    def fingerprint(self) -> str:
        """Of all that decides a score but the picks. The list of baselines is no part of it."""
        return digest(self._fields, TRACKS, [replay.features for replay in self._replays.values()])

    def sizes(self, key: Key) -> tuple[int, int]:
        """A cell's budget, and the size of its pools."""
        shape = self.cells[key].stage.shape
        return shape.ways * key.shots, shape.ways * shape.pool

    def play(self, selectors: Sequence[Any], device: str = "cpu") -> list[Played]:
        """Run selectors, written as in a suite, through the ordinary engine."""
        frames = {}
        for track, changes in TRACKS.items():
            suite = self._fields | changes | {"selectors": list(selectors)}
            with TemporaryDirectory() as out:
                results = run(suite, out=out, device=device, progress=self.progress, report=False)
            if results.failures:
                raise SelectorError(results.failures[0])
            columns = ["selector", "dataset", "learner", "shots"]
            for (label, *setting), rows in results.episodes.groupby(columns):
                frames[label, Key(track, *setting)] = rows.sort_values("episode")

        def played(label: str) -> Played:
            picks = {
                str(key): self._replays[cell.stage].positions(np.stack(frames[label, key].picks))
                for key, cell in self.cells.items()
            }
            return Played(picks, np.column_stack([frames[label, key].score for key in self.cells]))

        return [played(label) for label in results.manifest["selectors"]]

    def rescore(self, entries: Sequence[Picks]) -> tuple[Scores, list[Scores]]:
        """The scores of the reference, and of each entry's picks. No entry's code runs."""
        scores = np.empty((1 + len(entries), self.episodes, len(self.cells)))
        with progress_bar(self.progress) as bar:
            for column, key in enumerate(bar.track(self.cells, description="rescoring")):
                cell, picks = self.cells[key], [entry[str(key)] for entry in entries]
                scores[..., column] = self._replays[cell.stage].scores(cell, picks)
        return scores[0], list(scores[1:])

    def by_track(self, scores: Scores) -> dict[str, NDArray[np.float64]]:
        """Each episode's mean over a track's cells, which may share its classes and queries."""
        tracks = np.array([key.track for key in self.cells])
        return {track: scores[:, tracks == track].mean(1) for track in TRACKS}

    @cached_property
    def _replays(self) -> dict[Any, Replay]:
        stages = dict.fromkeys(cell.stage for cell in self.cells.values())
        return {stage: Replay(stage, self._seed, self.episodes) for stage in stages}
