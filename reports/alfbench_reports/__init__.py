"""Statistics, tables and figures, from results on disk. It imports neither alfbench nor torch."""

from alfbench_reports.analysis import Analysis, analyse
from alfbench_reports.folder import ResultsError
from alfbench_reports.rebuilding import report

__all__ = ["Analysis", "ResultsError", "analyse", "report"]
