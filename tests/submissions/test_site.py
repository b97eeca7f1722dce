"""The standings against SciPy, and the site in a browser."""

import json
import shutil
from pathlib import Path

import pytest
from scipy import stats

from alfbench import InputError
from alfbench.submissions.leaderboard import build_leaderboard

HOSTILE = "my_sel & 5% <b> </script><img src=x onerror=alert(1)>"
SITE = Path("site")


def edit(folder, **fields):
    path = folder / "submission.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_each_track_has_its_own_paired_figures(board, small):
    tracks, verdicts = build_leaderboard(board, SITE, small)
    scores = {verdict.folder.name: verdict.scores for verdict in verdicts}
    for track, columns in zip(tracks, (slice(4), slice(4, 6)), strict=True):
        ours, random = (scores[name][:, columns].mean(1) for name in ("kmeans", "random"))
        low, high = stats.ttest_rel(ours, random).confidence_interval()
        row = track.overall.loc["kmeans"]
        assert (row["gain"] - row["gain_ci95"], row["gain"] + row["gain_ci95"]) == pytest.approx(
            (low, high)
        )
        assert row["mean"] == pytest.approx(ours.mean())
        assert track.overall.loc["random", "gain"] == 0
    gains = (scores["kmeans"] - scores["random"]).mean(0)
    assert tracks[0].parts.loc["kmeans"].to_dict() == pytest.approx(
        {
            "1-shot": gains[[0, 2]].mean(),
            "5-shot": gains[[1, 3]].mean(),
            "balanced": gains[:2].mean(),
            "imbalanced": gains[2:4].mean(),
        }
    )
    assert tracks[0].cells.loc["kmeans"].tolist() == pytest.approx(gains[:4])


def test_incomplete_outdated_and_unreadable_entries_are_listed_without_a_rank(board, small):
    edit(board / "kmeans", scores={})
    edit(board / "coreset", suite="small-0")
    (board / "central" / "picks.npz").unlink()
    tracks, _ = build_leaderboard(board, SITE, small)
    assert [list(track.overall.index) for track in tracks] == [["random"]] * 2
    page = (SITE / "index.html").read_text("utf-8")
    assert all(f"No rank, {cause}" in page for cause in ("incomplete", "outdated", "unreadable"))

    shutil.rmtree(board / "random")
    assert build_leaderboard(board, SITE, small)[0] == []
    assert "No entry has a rank" in (SITE / "index.html").read_text("utf-8")


def test_refusals(board, small):
    with pytest.raises(InputError, match="holds no submission"):
        build_leaderboard(Path("absent"), SITE, small)
    Path("index.html").write_text("mine")
    with pytest.raises(InputError, match="no leaderboard"):
        build_leaderboard(board, Path(), small)
    edit(board / "central", name="kmeans")
    with pytest.raises(InputError, match="both named 'kmeans'"):
        build_leaderboard(board, SITE, small)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser(board, small):
    playwright = pytest.importorskip("playwright.sync_api")
    edit(board / "central", name=HOSTILE, author=HOSTILE)
    tracks, _ = build_leaderboard(board, SITE, small)
    address, events = (SITE / "index.html").absolute().as_uri(), []
    with playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.on("request", lambda request: events.append(request.url))
        page.goto(address)
        names = page.locator(".standings tbody th:visible").all_text_contents

        assert names() == list(tracks[0].overall.index)
        page.get_by_role("button", name="Selector").first.click()
        assert names() == ["coreset", "kmeans", HOSTILE, "random"]
        page.get_by_role("button", name="imbalanced").click()
        assert names() == list(tracks[0].parts["imbalanced"].sort_values(ascending=False).index)
        page.get_by_label("Track").select_option(index=1)
        assert names() == list(tracks[1].overall.index)
        page.get_by_label("Filter by name").fill("<B>")
        assert names() == [HOSTILE]

        source = (board / "central" / "selector.py").read_text()
        assert page.locator("dd pre").text_content() == source
        assert page.locator("img, b, i").count() == 0
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert events == [address]
