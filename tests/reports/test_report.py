"""The files of a real run's report, with hostile names."""

import csv
import html
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import alfbench
from alfbench_reports import report
from alfbench_reports.escaping import latex, markdown

HOSTILE = ["my_sel & 5% <b>", "=1+1", "[x] {y} #$~^ a--b|$"]
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_latex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")), reason="no LaTeX"
)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, labels = tmp_path_factory.mktemp("report"), np.repeat(np.arange(4), 30)
    rng = np.random.default_rng(0)
    features = rng.normal(size=(4, 6))[labels] + rng.normal(size=(len(labels), 6))
    np.savez(folder / "blobs.npz", features=features, labels=labels)
    for name in HOSTILE:
        (folder / f"{name}.py").write_text("def select(x, budget, rng): return range(budget)")
    own = [str(folder / f"{name}.py") for name in HOSTILE]
    suite = {
        "name": "</title><i>",
        "datasets": {"name": r"<script>\input", "features": str(folder / "blobs.npz")},
        "learners": "nearest-mean",
        "selectors": ["random", "coreset", "oracle-single", "oracle-pool", *own],
        "stratification": ["full", "train"],
        **{"episodes": 12, "ways": 3, "pool": 10, "queries": 5},
        **{"shots": [1, 3], "per_round": 3, "spearman": 1},
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ALFBENCH_HOME", str(folder / "home"))
        return alfbench.run(suite, out=folder / "results")


def test_html_shows_the_summary_and_names_as_typed(results):
    page = (results.folder / "report.html").read_text("utf-8")
    assert not re.search(r"<b>|<i>|<img|src=|url\(http|href=\"http", page)
    assert page.count("<script") == 1
    for name in HOSTILE:
        assert f">{html.escape(name)}</th>" in page
        assert f">{html.escape(name)}</text>" in page
    for cell in results.summary.itertuples():
        assert f"{cell.mean:.1f} <small>±{cell.ci95:.1f}</small>" in page
    assert page.count("<svg") == len(list(results.folder.glob("latex/figure-*.pdf")))
    for heading in ("headroom", "against the oracle", "agreement of rankings", "selection quality"):
        assert heading in page


def test_markdown_keeps_each_name_in_its_column(results):
    text = (results.folder / "tables.md").read_text("utf-8")
    assert markdown(HOSTILE[0]) == r"my\_sel \& 5% \<b\>"
    assert all(f"| {markdown(name)} |" in text for name in HOSTILE)
    for table in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE):
        assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1


def test_curves_end_at_the_cells_score(results):
    key = ["shots", "stratification", "selector"]
    last = results.curves.query("labels == 9").set_index(key)
    cells = results.summary.set_index(key).loc[last.index]
    assert len(last) == 14
    for column in ("mean", "ci95", "heldout"):
        assert last[column].tolist() == pytest.approx(cells[column].tolist(), nan_ok=True)


def test_the_exhibit_is_the_pca_of_episode_zero_with_its_picks(suite):
    from sklearn.decomposition import PCA

    from alfbench_reports.folder import StoredRun

    Path("first.py").write_text(
        "import numpy\n"
        "def select(x, budget, rng):\n    numpy.save('pool', x)\n    return [7, 3, 20]"
    )
    run = alfbench.run(suite(selectors="first.py", shots=1, episodes=1))
    exhibit, peer = StoredRun(run.folder).exhibit, PCA(2).fit_transform(np.load("pool.npy"))
    assert exhibit["picks"] == {"first": [3, 7, 20]}
    assert np.abs(exhibit["points"]) == pytest.approx(abs(peer) / abs(peer).max(), abs=1e-3)


def test_a_spreadsheet_runs_no_name_as_a_formula(results):
    with (results.folder / "summary.csv").open(encoding="utf-8") as file:
        names = {row["selector"] for row in csv.DictReader(file)}
    assert {"'=1+1", HOSTILE[0]} <= names
    assert "=1+1" in set(results.summary["selector"]) & set(results.episodes["selector"])


def test_latex_escaping():
    assert latex("my_sel & 5% <b>") == r"my\_sel \& 5\% \textless{}b\textgreater{}"


def compiled(source):
    """The text of the PDF, which must fit its pages."""
    run = {"cwd": source.parent, "stdin": subprocess.DEVNULL, "text": True, "errors": "replace"}
    log = subprocess.check_output(["pdflatex", "-halt-on-error", source.name], **run)
    assert not re.search("Overfull|too large", log)
    return subprocess.check_output(["pdftotext", "-layout", f"{source.stem}.pdf", "-"], **run)


@needs_latex
def test_latex_compiles_and_shows_names_as_typed(results):
    shutil.copytree(results.folder, "out")
    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,pgfplots}\sloppy"
        r"\begin{document}\input{out/tables}\end{document}"
    )
    for source in ("paper.tex", "out/latex/all.tex"):
        text = compiled(Path(source))
        assert "sel & 5% <b>" in text  # the default fonts draw an underscore as a rule
        assert "=1+1" in text
        assert f"{results.summary['mean'][0]:.1f}" in text
        assert "learning curves" in text


@needs_latex
def test_a_wide_long_table_is_cut_to_fit_the_page(made_up, monkeypatch):
    for figures in ("forests", "heat_maps"):
        monkeypatch.setattr(f"alfbench_reports.contents.{figures}", lambda _: [])
    names = ["random", *(f"probcover(radius=0.{n}, normalise=False)" for n in range(24))]
    run, rng = made_up(), np.random.default_rng(0)
    for shots in range(1, 9):
        run.add({name: rng.normal(50, 20, 5) for name in names}, shots=shots)
    written = report([run.write()])
    text = compiled(written.folder / "latex/all.tex")
    assert all(f"{mean:.1f}" in text for mean in written.analysis.summary["mean"])


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium")
def test_the_page_sorts_and_filters_offline_on_a_phone(results):
    from playwright.sync_api import sync_playwright

    address, events = (results.folder / "report.html").as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_viewport_size({"width": 375, "height": 700})
        for kind in ("console", "pageerror"):
            page.on(kind, lambda event: events.append(str(event)))
        page.on("request", lambda request: events.append(request.url))
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 375
        rows = page.locator(".board:visible tbody").first.locator("tr:visible")

        def means():
            return [float(t.split()[0]) for t in rows.locator("td:nth-child(4)").all_inner_texts()]

        before = means()
        page.get_by_role("button", name="accuracy").click()
        assert means() == sorted(before) != before
        page.get_by_role("button", name="accuracy").click()
        assert means() == sorted(before, reverse=True)
        page.fill("input", "<B>")
        assert rows.locator("th").all_inner_texts() == [HOSTILE[0]]
        page.select_option("select", index=1)
        assert "1-shot, train" in page.locator(".board:visible h3").inner_text()
    assert events == [address]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_rerun_with_nothing_to_do_keeps_the_report_and_imports_no_matplotlib(suite):
    fields = suite(selectors=["random", "coreset"])
    first = alfbench.run(fields)
    before = files_in(first.folder)
    script = (
        f"import sys, alfbench; print(alfbench.run({fields}).summary.to_csv(), end='')\n"
        "assert 'matplotlib' not in sys.modules"
    )
    summary = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert summary == first.summary.to_csv()
    assert files_in(first.folder) == before


def test_a_rerun_mends_a_spoilt_report_and_follows_a_changed_suite(suite):
    folder = alfbench.run(suite()).folder
    before = files_in(folder)
    (folder / "tables.md").write_text("spoilt")
    alfbench.run(suite())
    assert files_in(folder) == before
    next(folder.glob("latex/*.pdf")).unlink()
    alfbench.run(suite())
    assert files_in(folder) == before
    alfbench.run(suite(selectors=["random", "coreset"]))
    assert "coreset" in (folder / "tables.md").read_text("utf-8")
