"""Suite files: what is accepted, and the wording of what is not."""

import re
from pathlib import Path

import numpy as np
import pytest

import alfbench
from alfbench import InputError
from alfbench.suite.loading import bundled_suites, load_suite

BASE = """\
episodes: 5
ways: 3
pool: 10
queries: 5
datasets:
  - {name: blobs, features: blobs.npz}
learners: [nearest-mean]
shots: [1, 2]
stratification: [full, train]
selectors:
  - random
  - gmm: {tolerance: 1e-3}
"""


@pytest.fixture(autouse=True)
def _blobs(suite):
    """Writes the features file."""


def plan_of(text):
    Path("s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return alfbench.plan("s.yaml")


def keys(plan):
    return [cell.key for cell in plan.cells]


def test_the_grid_expands_in_order():
    plan = plan_of(BASE)
    assert [tuple(key.values())[2:] for key in keys(plan)] == [
        (shots, stratification, selector)
        for shots in (1, 2)
        for stratification in ("full", "train")
        for selector in ("random", "gmm(tolerance=0.001)")
    ]
    assert plan.cells[1].method.parameters["tolerance"] == 0.001
    assert plan.suite.name == "s"


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + BASE,
        BASE.encode("utf-16"),
        BASE.replace("\n", "\r\n\r\n"),
        BASE.replace("gmm", "GMM")
        .replace("full", "Full")
        .replace("shots", "Shots")
        .replace("tol", "Tol"),
        BASE.replace("[nearest-mean]", "Nearest-Mean"),
        BASE.replace("- random", "- random:"),
        BASE.replace("10", "'10'"),
    ],
)
def test_files_as_people_save_them(variant):
    assert keys(plan_of(variant)) == keys(plan_of(BASE))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "- random",
            "- randon",
            "s.yaml:11: selectors: unknown selector 'randon'; did you mean 'random'?",
        ),
        ("queries", "querys", "s.yaml:4: querys: unknown field 'querys'; did you mean 'queries'?"),
        (
            "tolerance",
            "tolerence",
            "s.yaml:12: selectors.gmm.tolerence: unknown parameter 'tolerence'; did you mean",
        ),
        ("1e-3", "-1", "s.yaml:12: selectors.gmm.tolerance: should be greater than or equal to 0"),
        (
            "train]",
            "trian]",
            "s.yaml:9: stratification: unknown stratification 'trian'; did you mean 'train'?",
        ),
        (
            "nearest-mean",
            "protonets",
            "s.yaml:7: learners: unknown learner 'protonets'; did you mean 'protonet'?",
        ),
        (
            "{name: blobs, features: blobs.npz}",
            "fc10",
            "s.yaml:6: datasets: unknown dataset 'fc10'; did you mean 'fc100'?",
        ),
        (
            "features:",
            "feature:",
            "s.yaml:6: datasets.feature: unknown field 'feature'; did you mean 'features'?",
        ),
        ("ways: 3", "shots: 3", 's.yaml:8: not valid YAML: found duplicate key "shots"'),
        ("ways: 3", "Shots: 3", "s.yaml:8: shots: 'shots' is given twice"),
        ("[1, 2]", "[1, 2", "s.yaml:9: not valid YAML"),
        ("[1, 2]", "[1, 1]", "s.yaml:8: shots: 1 is listed twice"),
        ("[1, 2]", "true", "s.yaml:8: shots: takes one number, not true"),
        (
            "[1, 2]",
            "[11]",
            "s.yaml:6: datasets: 11 shots cannot be bought from a pool of 10 per class",
        ),
        ("ways: 3", "ways: 9", "s.yaml:6: datasets: 9 ways are asked of 8 classes"),
        ("episodes: 5", "episodes: 0", "s.yaml:1: episodes: should be greater than or equal to 1"),
        ("pool: 10", "pool: many", "s.yaml:3: pool: takes one whole number above 0, or `all`"),
        ("learners: [nearest-mean]", "", "s.yaml: learners: this field is required"),
        ("blobs.npz", "gone.npz", "s.yaml:6: datasets: gone.npz: no such features file"),
        ("- random", "- ./gone.py", "s.yaml:11: selectors: gone.py: no such selector file"),
        (
            "nearest-mean",
            "protonet",
            "no cell can run. For blobs, protonet, 1-shot, full: its backbone needs images",
        ),
        ("{name: blobs, features: blobs.npz}", "blobs.npz", "a features file is listed as"),
        ("pool: 10", "pool: 20\nimbalance: 1", "twice `pool` to spare; they have 30"),
        (BASE, "", "s.yaml: the file is empty"),
        (BASE, "- a", "s.yaml: expected fields"),
    ],
)
def test_messages(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        plan_of(BASE.replace(old, new))


def test_a_class_that_is_too_small_is_named(suite):
    np.savez(
        "few.npz", features=np.ones((72, 2)), labels=["ant"] * 30 + ["bee"] * 12 + ["cat"] * 30
    )
    settings = suite(datasets={"name": "few", "features": "few.npz"}, queries=15)
    with pytest.raises(InputError, match=r"'bee' is too small: 25 examples needed .* 12 present"):
        alfbench.plan(settings)


def test_expanding_aliases_is_limited():
    levels = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(InputError, match="limited to 20,000 values"):
        plan_of("\n".join(["k0: &k0 [1]", *levels]))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"stratification": ["train", "none"]}, "same as `train`"),
        (
            {"stratification": ["train", "full"], "per_round": 2},
            "rounds of 2 cannot give 3 classes",
        ),
        ({"stratification": ["train", "full"], "imbalance": 1}, "imbalanced pool"),
        ({"shots": [2, 1], "initial": 2}, "initial labels per class exceed"),
        ({"learners": ["nearest-mean", "protonet"]}, "needs images"),
        (
            {"datasets": [{"name": "blobs", "features": "blobs.npz"}, "fc100"]},
            "needs a features file",
        ),
    ],
)
def test_meaningless_combinations_are_listed_with_a_reason(suite, changes, reason):
    plan = alfbench.plan(suite(**changes))
    [skipped] = plan.not_applicable
    assert reason in skipped.reason
    assert len(plan.cells) == 1


@pytest.mark.parametrize(
    ("changes", "sizes"),
    [
        ({}, (10, 5, 5)),
        ({"datasets": {"name": "b", "features": "blobs.npz", "pool": None}}, (10, 5, 5)),
        ({"pool": 33}, (33, 5, 2)),
        ({"pool": "all"}, (35, 5, 0)),
        ({"pool": "all", "heldout": 5}, (30, 5, 5)),
        ({"queries": "All"}, (10, 30, 0)),
        ({"datasets": {"name": "b", "features": "blobs.npz", "pool": 7}}, (7, 5, 5)),
    ],
)
def test_episode_sizes(suite, changes, sizes):
    shape = alfbench.plan(suite(**changes)).cells[0].stage.shape
    assert (shape.pool, shape.queries, shape.heldout) == sizes


@pytest.mark.parametrize("name", bundled_suites())
def test_bundled_suites_are_valid(name):
    assert load_suite(name)[0].name.startswith(name)
