import csv
import html
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import alfbench
from alfbench_reports.escaping import latex

HOSTILE = ["my_sel & 5% <b>", "=1+1", "[x] {y} #$~^ a--b"]


@pytest.fixture
def results(suite):
    for name in HOSTILE:
        Path(f"{name}.py").write_text("def select(x, budget, rng): return range(budget)")
    selectors = ["random", "coreset", "oracle-single", "oracle-pool", *(f"{n}.py" for n in HOSTILE)]
    dataset = {"name": r"<script>\input", "features": "blobs.npz"}
    grid = {"shots": [1, 3], "stratification": ["full", "train"], "per_round": 3, "spearman": 1}
    return alfbench.run(suite(datasets=dataset, selectors=selectors, **grid))


def test_html_shows_the_summary_and_names_as_typed(results):
    page = (results.folder / "report.html").read_text("utf-8")
    assert not re.search(r"<b>|<script|<img|src=|url\(http|href=\"http", page)
    assert all(f">{html.escape(name)}<" in page for name in HOSTILE)
    for cell in results.summary.itertuples():
        assert f"{cell.mean:.1f} <small>±{cell.ci95:.1f}</small>" in page
    assert page.count("<svg") == 2
    for heading in ("headroom", "against the oracle", "agreement of rankings", "selection quality"):
        assert heading in page


def test_curves_end_at_the_cells_score(results):
    key = ["shots", "stratification", "selector"]
    last = results.curves.query("labels == 9").set_index(key)
    cells = results.summary.set_index(key).loc[last.index]
    assert len(last) == 14
    for column in ("mean", "ci95", "heldout"):
        assert last[column].tolist() == pytest.approx(cells[column].tolist(), nan_ok=True)


def test_a_spreadsheet_runs_no_name_as_a_formula(results):
    with (results.folder / "summary.csv").open(encoding="utf-8") as file:
        names = {row["selector"] for row in csv.DictReader(file)}
    assert {"'=1+1", HOSTILE[0]} <= names
    assert "=1+1" in set(results.summary["selector"]) & set(results.episodes["selector"])


def test_latex_escaping():
    assert latex("my_sel & 5% <b>") == r"my\_sel \& 5\% \textless{}b\textgreater{}"


@pytest.mark.skipif(not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="no LaTeX")
def test_latex_compiles_and_shows_names_as_typed(results):
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,pgfplots}"
        r"\begin{document}\input{results/small/tables}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, stdin=subprocess.DEVNULL)
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], text=True)
    assert "sel & 5% <b>" in text  # the default fonts draw an underscore as a rule
    assert "=1+1" in text
    assert f"{results.summary['mean'][0]:.1f}" in text
