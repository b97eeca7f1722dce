"""Marks, seeds, regression, sweeps and published figures, as a report shows them."""

import numpy as np
import pandas as pd
import pytest

from alfbench_reports import report
from alfbench_reports.contents import chapters
from alfbench_reports.tables.published import paper, published_tables
from alfbench_reports.tables.standings import leaderboard
from support import command

MARK = {"mark": "transductive", "note": "Queries share batch statistics."}


def scores(*names, shape=(12,)):
    rng = np.random.default_rng(0)
    return {name: rng.normal(40 + 5 * index, 1, shape) for index, name in enumerate(names)}


def captions(analysis):
    shown = [leaderboard(board, analysis.manifest) for board in analysis.boards]
    for chapter in chapters(analysis, None):
        shown += chapter.figures + chapter.tables + chapter.details
    return [item.caption for item in shown]


def test_a_mark_follows_its_learner_everywhere(made_up, capsys):
    cells, seconds = scores("random", "a", "b", "oracle-pool"), {"random": 1e-4, "a": 1e-2}
    run = made_up().add(cells, "plain", seconds=seconds)
    run.add(cells, "maml", bank={"marks": [MARK]}, seconds=seconds)
    found = captions(run.analyse())
    for words in found:
        shows_maml = words.title.startswith(("All", "d, maml", "d, plain: agreement"))
        assert ("[transductive]" in words.title) == (MARK["note"] in words.note) == shows_maml
    assert sum("transductive" in words.title for words in found) >= 12

    assert command("report", run.write()) == 0
    assert "d, maml: accuracy (%) [transductive]" in capsys.readouterr().out
    marks = pd.read_csv("run/summary.csv").groupby("learner")["marks"].first()
    assert (marks["maml"], pd.isna(marks["plain"])) == ("transductive", True)


def test_regression_with_seeds_says_what_it_shows(made_up):
    run = made_up().add(scores("a", "b", "random", shape=(3, 12)), bank={"metric": "pixels"})
    page = (report([run.write()]).folder / "report.html").read_text("utf-8")
    assert "a picks best." in page
    assert "error (pixels)" in page
    assert "cover 12 episodes and 3 training seeds" in page
    for absent in ("not training seeds", "accuracy", "classes covered", "label agreement"):
        assert absent not in page


def test_a_sweep_is_drawn_with_its_diagnostic(made_up):
    radii = {"wide": 0.9, "narrow": 0.1}
    run = made_up().add(scores("random", *radii), diagnostic={"wide": 0.25, "narrow": 0.75})
    for label, value in radii.items():
        sweep = {"of": "probcover", "parameter": "radius", "value": value}
        run.manifest["selectors"][label] |= {"sweep": sweep, "diagnostic": "purity"}
    analysis = run.analyse()
    [[figure]] = [part.figures for part in chapters(analysis, None) if part.heading == "Sweeps"]
    assert figure.caption.title == "d, l, 1-shot, train: probcover against radius"
    assert all(f">{label}<" in figure.svg for label in ("random", "radius", "purity"))
    assert analysis.summary["diagnostic"].tolist() == pytest.approx(
        [np.nan, 0.25, 0.75], nan_ok=True
    )


def published(run, name, probes=()):
    run.manifest["suite"]["published"] = name
    return list(published_tables(run.analyse(probes)))


def rows_of(table):
    return [(name, [e.value for e in row]) for section in table.sections for name, row in section]


def test_baes_figures_stand_beside_matching_cells(made_up):
    training = {"dataset": "fc100", "recipe": {"updates": 3000, "ways": 30}}
    bank = {"dataset": "mine", "dataset_name": "fc100", "learner_name": "protonet"}
    cells = {name: [1.0, 3] for name in ("random", "gmm", "typiclust@simclr")}
    run = made_up().add(cells, "own label", 1, "full", bank | {"training": training})
    [table] = published(run.add(cells, "own label", 2, "full", bank), "bae2024")
    assert table.columns == [("1-shot", "full")]
    assert rows_of(table) == [
        ("gmm", ["2.0"]),
        ("published", ["50.2"]),
        ("typiclust@simclr", ["2.0"]),
        ("published", ["36.1"]),
    ]
    assert "3,000 updates, 30 ways" in table.caption.note
    assert "does not state the pool size" in table.caption.note


def test_another_training_set_or_head_is_not_the_papers_learner(made_up):
    bank = {"dataset": "fc100", "learner_name": "protonet"}
    moved = made_up().add(scores("gmm"), bank=bank | {"training": {"dataset": "svhn"}})
    assert not published(moved, "bae2024")
    assert published(made_up().add(scores("gmm"), bank=bank), "bae2024")
    reheaded = made_up().add(scores("gmm"), "protonet", bank=bank | {"learner_name": None})
    assert not published(reheaded, "bae2024")


def test_pezeshkpours_figures_include_a_pretrained_learner(made_up):
    bank = {"dataset": "cifar10", "training": {"dataset": "mini-imagenet", "recipe": {}}}
    run = made_up().add(
        {"entropy": [1.0, 2], "all-labels": [70.0, 72]}, "simple-cnaps", 10, bank=bank
    )
    [table] = published(run, "pezeshkpour2020", [run.frames[0].assign(shots=5, rho=[0.1, 0.2])])
    assert [values for _, values in rows_of(table)] == [["71.0", "73.2"], ["0.150", "0.277"]]


def test_all_291_of_baes_figures_are_there():
    learners = [
        each for dataset in paper("bae2024")["figures"].values() for each in dataset.values()
    ]
    rows = np.array([row for each in learners for row in each["accuracy"].values()])
    assert np.isfinite(rows).sum() == 2 * 291
