"""A list for a selector's parameter tries each value."""

from pathlib import Path

import pytest

import alfbench
from alfbench import InputError


def labels(settings):
    return [cell.method.label for cell in alfbench.plan(settings).cells]


def test_a_sweep_equals_its_members_run_alone(suite):
    results = alfbench.run(suite(selectors={"probcover": {"radius": [0.01, 0.8, 3]}}))
    alone = alfbench.run(suite(name="alone", selectors={"probcover": {"radius": 0.8}})).summary
    assert results.summary["mean"][1] == alone["mean"][0]
    sweep = results.manifest["selectors"]["probcover(radius=0.8)"]["sweep"]
    assert sweep == {"of": "probcover", "parameter": "radius", "value": 0.8}
    # A tiny ball holds its centre alone, and no two unit vectors are 3 apart.
    tiny, middling, whole = results.episodes.groupby("selector", sort=False)["diagnostic"].mean()
    assert tiny == 100 > middling > whole == 0


def test_several_lists_multiply(suite):
    selector = {"maxherding": {"sigma": [1, 2], "normalise": [True, False]}}
    assert len(set(labels(suite(selectors=selector)))) == 4
    with pytest.raises(InputError, match="sweeps 1,001 settings"):
        labels(suite(selectors={"maxherding": {"sigma": list(range(1, 1002))}}))
    with pytest.raises(InputError, match="sigma: should be greater"):
        labels(suite(selectors={"maxherding": {"sigma": [1, -1]}}))


@pytest.mark.parametrize(
    ("parameter", "cells"),
    [("k=1", 2), ("k: int = 1", 2), ("k=None", 1), ("k=(1,)", 1), ("k: list[int] = ()", 1)],
)
def test_a_parameter_that_takes_a_list_is_given_it_whole(suite, parameter, cells):
    Path("mine.py").write_text(f"def select(features, budget, rng, {parameter}): pass")
    assert len(labels(suite(selectors={"mine.py": {"k": [2, 3]}}))) == cells
