"""Statistics, tables and figures, from data frames. It imports neither alfbench nor torch."""

from alfbench_reports.analysis import Analysis, analyse
from alfbench_reports.report import REPORT_FILES, write_report
from alfbench_reports.terminal import terminal_tables

__all__ = ["REPORT_FILES", "Analysis", "analyse", "terminal_tables", "write_report"]
