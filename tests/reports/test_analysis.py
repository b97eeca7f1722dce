"""Statistics against SciPy and hand calculations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from alfbench_reports import analyse
from alfbench_reports.statistics import mean_and_ci95

RNG = np.random.default_rng(0)


def setting(scores, learner="a", **columns):
    key = {"dataset": "d", "learner": learner, "shots": 1, "stratification": "train"}
    rest = dict.fromkeys(["classes_covered", "pick_distance", "pick_agreement", "fell_back"], 0)
    frames = [
        pd.DataFrame(
            key
            | rest
            | {"selector": name, "episode": range(len(values)), "score": values, "heldout": np.nan}
            | {"curve_labels": [[5]] * len(values)}
            | {column: by_selector[name] for column, by_selector in columns.items()}
        )
        for name, values in scores.items()
    ]
    return pd.concat(frames)


def analysed(*settings, probes=()):
    names = dict.fromkeys(name for frame in settings for name in frame["selector"])
    roles = {name: {"role": "bound" if "oracle" in name else "selector"} for name in names}
    return analyse(settings, probes, {"selectors": roles, "failed": []})


def test_the_interval_by_hand():
    assert mean_and_ci95(np.array([40.0, 50, 60])) == pytest.approx(
        (50, 4.3027 * 10 / 3**0.5), 1e-4
    )
    assert np.isnan(mean_and_ci95(np.array([40.0]))[1])


def test_gains_are_paired_by_episode():
    random = RNG.normal(50, 10, 30)
    better = random + RNG.normal(2, 1, 30)
    shuffled = setting({"random": random, "mine": better}).sample(frac=1, random_state=0)
    row = analysed(shuffled).summary.set_index("selector").loc["mine"]
    paired = stats.ttest_rel(better, random).confidence_interval()
    assert (row.gain - row.gain_ci95, row.gain + row.gain_ci95) == pytest.approx(paired)
    alone = stats.ttest_1samp(better, 0).confidence_interval()
    assert (row["mean"] - row.ci95, row["mean"] + row.ci95) == pytest.approx(alone)


def test_headroom_matches_scipys_paired_bootstrap():
    random = RNG.normal(40, 10, 400)
    mine, oracle = random + RNG.normal(5, 4, 400), random + RNG.normal(20, 4, 400)
    summary = analysed(setting({"random": random, "mine": mine, "oracle-pool": oracle})).summary

    def share(random, mine, oracle, axis=-1):
        return 100 * (mine - random).mean(axis) / (oracle - random).mean(axis)

    peer = stats.bootstrap((random, mine, oracle), share, paired=True, method="percentile", rng=0)
    row = summary.set_index("selector").loc["mine"]
    assert row.headroom == pytest.approx(share(random, mine, oracle))
    assert (row.headroom_low, row.headroom_high) == pytest.approx(peer.confidence_interval, abs=0.2)


def test_there_is_no_headroom_without_a_clear_gap():
    scores = {"random": [1.0, 2, 3, 4], "mine": [2.0, 3, 4, 5], "oracle-pool": [2.0, 1, 4, 3.5]}
    assert analysed(setting(scores)).summary["headroom"].isna().all()


def test_ranking_agreement_handles_ties_and_leaves_out_oracles():
    first, second = [30.0, 35, 35, 40, 90], [31.0, 30, 38, 39, 90]
    names, noise = ["random", "b", "c", "d", "oracle-single"], RNG.normal(0, 5, 50)
    settings = [
        setting({name: mean + noise for name, mean in zip(names, means, strict=True)}, learner)
        for learner, means in (("a", first), ("b", second))
    ]
    [row] = analysed(*settings).spearman.query("analysis == 'rankings'").itertuples()
    assert (row.against, row.count) == ("learner b", 4)
    assert row.rho == pytest.approx(stats.spearmanr(first[:4], second[:4]).statistic)
    assert (row.low, row.high) == pytest.approx((row.rho, row.rho))  # the noise is shared


def test_rankings_that_are_noise_get_a_wide_interval():
    settings = [setting({n: RNG.normal(50, 10, 40) for n in "abcdef"}, learner) for learner in "ab"]
    [row] = analysed(*settings).spearman.query("analysis == 'rankings'").itertuples()
    assert row.low < -0.2 < 0.2 < row.high


def test_quality_against_accuracy():
    scores = {
        name: mean + RNG.normal(0, 0.1, 9) for name, mean in zip("abc", (1, 2, 3), strict=True)
    }
    frame = setting(
        scores, pick_distance={"a": 9, "b": 8, "c": 7}, pick_agreement={"a": 1, "b": 3, "c": 2}
    )
    rows = analysed(frame).spearman.set_index("against")["rho"]
    assert rows.to_dict() == pytest.approx({"pick_distance": -1, "pick_agreement": 0.5})


def test_undefined_correlations_are_left_out_and_counted():
    frame = setting({"mine": [1.0, 2, 3, 4]})
    [row] = analysed(
        frame, probes=[frame.assign(rho=[0.1, np.nan, 0.3, 0.2])]
    ).spearman.itertuples()
    assert (row.rho, row.count, row.undefined) == (pytest.approx(0.2), 3, 1)
    assert row.high - row.rho == pytest.approx(4.3027 * 0.1 / 3**0.5, 1e-4)
