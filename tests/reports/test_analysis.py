"""Statistics against SciPy and hand calculations."""

import numpy as np
import pytest
from scipy import stats

from alfbench_reports.statistics import bootstrap_means, estimate
from alfbench_reports.tables.standings import answer, overall


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def cell(analysis, selector):
    return analysis.summary.set_index("selector").loc[selector]


def test_the_interval_by_hand():
    found = estimate(np.array([[40.0, 50, 60]]))
    assert (found.mean, found.ci95) == pytest.approx((50, 4.3027 * 10 / 3**0.5), 1e-4)
    assert np.isnan(estimate(np.array([[40.0]])).ci95)


def test_crossed_variance_is_that_of_a_two_way_anova(rng):
    values = rng.normal(0, 2, (6, 1)) + rng.normal(0, 5, 30) + rng.normal(size=(6, 30))
    design = np.hstack([np.eye(6).repeat(30, 0), np.tile(np.eye(30), (6, 1))])
    fitted = design @ np.linalg.lstsq(design, values.ravel())[0]
    residual = np.square(values.ravel() - fitted).sum() / (5 * 29)
    seeds, episodes = 30 * values.mean(1).var(ddof=1), 6 * values.mean(0).var(ddof=1)
    total = seeds + episodes - residual
    found = estimate(values)
    assert found.error**2 == pytest.approx(total / values.size)
    assert found.freedom == pytest.approx(total**2 / (seeds**2 / 5 + episodes**2 / 29), 0.03)


@pytest.mark.parametrize(("seeds", "spread"), [(1, 0), (3, 1), (3, 5), (5, 0.5), (5, 2)])
def test_intervals_cover_95_percent(rng, seeds, spread):
    trials, episodes = 10_000, 40
    values = rng.normal(0, spread, (seeds, 1, trials)) + rng.normal(0, 8, (episodes, trials))
    found = estimate(values + rng.normal(0, 5, values.shape))
    assert (abs(found.mean) < found.ci95).mean() == pytest.approx(0.95, abs=0.015)


def test_the_bootstrap_widens_with_the_seeds(rng):
    values = np.array([[0.0], [3], [9]]) + rng.normal(0, 0.1, 50)
    low, high = np.percentile(bootstrap_means(values[..., None], "d"), [2.5, 97.5])
    peer = stats.ttest_1samp(values.mean(1), 0).confidence_interval()
    assert high - low == pytest.approx(peer.high - peer.low, 0.15)


def test_gains_are_paired_by_episode(made_up, rng):
    random = rng.normal(50, 10, 30)
    better = random + rng.normal(2, 1, 30)
    run = made_up().add({"random": random, "mine": better})
    run.frames = [frame.sample(frac=1, random_state=n) for n, frame in enumerate(run.frames)]
    row = cell(run.analyse(), "mine")
    paired = stats.ttest_rel(better, random).confidence_interval()
    assert (row.gain - row.gain_ci95, row.gain + row.gain_ci95) == pytest.approx(paired)
    alone = stats.ttest_1samp(better, 0).confidence_interval()
    assert (row["mean"] - row.ci95, row["mean"] + row.ci95) == pytest.approx(alone)


def test_a_gain_that_one_seed_alone_makes_is_not_certain(made_up, rng):
    random = np.tile(rng.normal(50, 10, 200), (3, 1))
    mine = random + np.array([[0], [0], [6]])
    curves = {"curve_labels": [[1, 2]] * 600, "heldout_curve": [[np.nan] * 2] * 600}
    curves["curve"] = [[0.0, gain] for gain in (mine - random).ravel()]
    columns = {name: {"random": values, "mine": values} for name, values in curves.items()}
    analysis = made_up().add({"random": random, "mine": mine}, **columns).analyse()
    row = cell(analysis, "mine")
    over_seeds = stats.ttest_1samp([0, 0, 6], 0).confidence_interval()
    assert (row.gain - row.gain_ci95, row.gain + row.gain_ci95) == pytest.approx(over_seeds)
    assert (row.episodes, row.training_seeds) == (200, 3)
    assert analysis.summary["rank"].tolist() == [1, 1]
    assert analysis.curves["ci95"].iloc[-1] == pytest.approx(row.gain_ci95)


@pytest.mark.parametrize(("metric", "sign"), [("accuracy", 1), ("pixels", -1)])
def test_headroom_matches_scipys_paired_bootstrap(made_up, rng, metric, sign):
    random = rng.normal(40, 10, 400)
    mine, oracle = (random + sign * rng.normal(gain, 4, 400) for gain in (5, 20))
    scores = {"random": random, "mine": mine, "oracle-pool": oracle}

    def share(random, mine, oracle, axis=-1):
        return 100 * (mine - random).mean(axis) / (oracle - random).mean(axis)

    peer = stats.bootstrap((random, mine, oracle), share, paired=True, method="percentile", rng=0)
    row = cell(made_up().add(scores, bank={"metric": metric}).analyse(), "mine")
    assert row.headroom == pytest.approx(share(random, mine, oracle))
    assert (row.headroom_low, row.headroom_high) == pytest.approx(peer.confidence_interval, abs=0.2)


def test_there_is_no_headroom_without_a_clear_gap(made_up):
    scores = {"random": [1.0, 2, 3, 4], "mine": [2.0, 3, 4, 5], "oracle-pool": [2.0, 1, 4, 3.5]}
    assert made_up().add(scores).analyse().summary["headroom"].isna().all()


def test_a_smaller_error_is_better_everywhere(made_up, rng):
    noise = rng.normal(0, 1, 20)
    errors = {"random": 9 + noise, "good": 7 + noise, "best": 4 + noise}
    distances = {"random": 3, "good": 2, "best": 1}
    run = made_up().add(errors, bank={"metric": "degrees"}, pick_distance=distances)
    analysis = run.add({name: -each for name, each in errors.items()}, "classifier").analyse()
    rows = analysis.summary.query("metric == 'degrees'")
    assert rows["gain"].tolist() == pytest.approx([0, 2, 5])
    assert rows["rank"].tolist() == [3, 2, 1]
    assert rows[["classes_covered", "pick_agreement"]].isna().all(axis=None)
    rho = analysis.spearman.query("learner == 'l'").set_index("against")["rho"]
    assert rho.to_dict() == pytest.approx({"learner classifier": 1, "pick_distance": -1})
    assert [board.ranked.index[0] for board in overall(analysis)] == ["best", "best"]


def test_the_leaderboard_averages_each_episode_over_deployable_settings(made_up, rng):
    random, mine = rng.normal(50, 9, (2, 40)), rng.normal(60, 9, (2, 40))
    run = made_up().add({"random": random[0], "mine": mine[0], "oracle": mine[0] + 9})
    run.add({"random": random[1], "mine": mine[1], "oracle": mine[1] + 9}, shots=5)
    analysis = run.add({"random": random[0] + 99, "mine": mine[0]}, stratification="full").analyse()
    [board] = overall(analysis)
    assert board.ranked["rank"].to_dict() == {"mine": 1, "random": 2}
    row, peer = board.ranked.loc["mine"], stats.ttest_rel(mine.mean(0), random.mean(0))
    bounds = row.gain - row.gain_ci95, row.gain + row.gain_ci95
    assert bounds == pytest.approx(peer.confidence_interval())
    found = answer(board, analysis.manifest)
    assert found.lead == "mine picks best."
    assert f"gains {row.gain:.1f} ±{row.gain_ci95:.1f} points over random" in found.evidence


def test_a_selector_that_lacks_a_setting_has_no_overall_rank(made_up, rng):
    scores = {"random": rng.normal(50, 1, 9), "flaky": rng.normal(90, 1, 9)}
    run = made_up().add(scores).add(scores, shots=5).fail("flaky", shots=5)
    [board] = overall(run.analyse())
    assert answer(board, run.manifest).evidence.endswith("for lack of a setting: 1.")
    assert board.standings.loc["flaky", ["rank", "mean"]].isna().all()
    assert list(board.ranked.index) == ["random"]


def test_learners_with_and_without_seeds_share_a_leaderboard(made_up, rng):
    once, thrice = rng.normal(50, 1, 9), rng.normal(30, 1, (3, 9))
    [board] = overall(made_up().add({"a": once}).add({"a": thrice}, "seeded").analyse())
    assert board.ranked.loc["a", "mean"] == pytest.approx((once.mean() + thrice.mean()) / 2)
    assert board.seeds == 3


def test_ranking_agreement_handles_ties_and_leaves_out_oracles(made_up, rng):
    first, second = [30.0, 35, 35, 40, 90], [31.0, 30, 38, 39, 90]
    names, noise, run = ["random", "b", "c", "d", "oracle-single"], rng.normal(0, 5, 50), made_up()
    for learner, means in (("a", first), ("b", second)):
        run.add({name: mean + noise for name, mean in zip(names, means, strict=True)}, learner)
    [row] = run.analyse().correlations("rankings").itertuples()
    assert (row.against, row.count) == ("learner b", 4)
    assert row.rho == pytest.approx(stats.spearmanr(first[:4], second[:4]).statistic)
    assert (row.low, row.high) == pytest.approx((row.rho, row.rho))  # the noise is shared


def test_rankings_that_are_noise_get_a_wide_interval(made_up, rng):
    run = made_up()
    for learner in "ab":
        run.add({name: rng.normal(50, 10, 40) for name in "abcdef"}, learner)
    [row] = run.analyse().correlations("rankings").itertuples()
    assert row.low < -0.2 < 0.2 < row.high


def test_quality_against_accuracy(made_up, rng):
    scores = {name: rng.normal(mean, 0.1, 9) for mean, name in enumerate("abc")}
    run = made_up().add(
        scores, pick_distance={"a": 9, "b": 8, "c": 7}, pick_agreement={"a": 1, "b": 3, "c": 2}
    )
    rows = run.analyse().spearman.set_index("against")["rho"]
    assert rows.to_dict() == pytest.approx({"pick_distance": -1, "pick_agreement": 0.5})


def test_undefined_correlations_are_left_out_and_counted(made_up):
    run = made_up().add({"mine": [1.0, 2, 3, 4]})
    [row] = run.analyse([run.frames[0].assign(rho=[0.1, np.nan, 0.3, 0.2])]).spearman.itertuples()
    assert (row.rho, row.count, row.undefined) == (pytest.approx(0.2), 3, 1)
    assert row.high - row.rho == pytest.approx(4.3027 * 0.1 / 3**0.5, 1e-4)


def test_a_score_that_is_not_a_number_wins_nothing(made_up):
    analysis = made_up().add({"a": [1.0, 2], "diverged": [1.0, np.nan]}).analyse()
    assert analysis.summary["rank"].isna().tolist() == [False, True]
    assert list(overall(analysis)[0].ranked.index) == ["a"]
