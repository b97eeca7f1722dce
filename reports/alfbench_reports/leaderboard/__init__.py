"""The leaderboard's standings and its static site."""

from alfbench_reports.leaderboard.site import PAGE, render_site
from alfbench_reports.leaderboard.standings import Track, tracks

__all__ = ["PAGE", "Track", "render_site", "tracks"]
