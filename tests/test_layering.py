"""Imports run one way."""

import re
from pathlib import Path

import pytest

import alfbench

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("reports/alfbench_reports", r"torch|alfbench|alfbench_baselines"),
        ("baselines", r"alfbench\.\w+|alfbench_reports"),
        ("harness", r"alfbench_baselines"),
    ],
)
def test_imports(package, forbidden):
    pattern = re.compile(rf"^\s*(from|import) ({forbidden})\b", re.MULTILINE)
    sources = list((ROOT / package).rglob("*.py"))
    assert sources
    assert not [path for path in sources if pattern.search(path.read_text("utf-8"))]


def test_every_public_name_resolves():
    assert all(callable(getattr(alfbench, name)) for name in alfbench.__all__)
