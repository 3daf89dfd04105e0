import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics

from genvsdisc.analysis.verdict.calibration import HeldOut, OperatingPoint, Predictions, calibrate
from genvsdisc.analysis.verdict.recommendation import diagnostic_curves, score
from genvsdisc.rules import class_scores
from genvsdisc.tables.table import Table


def table_of(y, groups=None):
    return Table(np.zeros((len(y), 1)), np.asarray(y, int), ["x"], list("abc"[: max(y) + 1]), groups=groups)


def draw(rng, rows):
    """True log-odds, and classes drawn from them."""
    log_odds = rng.normal(-2, 1.5, rows)
    return log_odds, (rng.random(rows) < expit(log_odds)).astype(int)


def once(log_odds):
    return Predictions(class_scores(log_odds), np.arange(len(log_odds)), np.ones(len(log_odds)))


def point_of(y, balanced=False, **settings):
    return OperatingPoint(1, np.bincount(y) / len(y), balanced, **settings)


@pytest.mark.parametrize("classes", [2, 3])
def test_overconfident_decisions_on_any_scale_get_their_true_probabilities_back(classes):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(30_000, classes)) + np.arange(classes)
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)

    def fit(scale, rows):
        scores = class_scores(scale * (logits + 3 * np.arange(classes)))
        return HeldOut(1, rows, scores[rows], True, scores.mean(axis=0), scores.std(axis=0).mean())

    calibration, _ = calibrate([fit(20, np.arange(15_000)), fit(0.1, np.arange(15_000, 30_000))], y)
    final = fit(500, np.arange(100))
    found = calibration.for_fit(final.centre, final.spread).logits(final.decision)
    assert softmax(found, axis=1) == pytest.approx(softmax(logits[:100], axis=1), abs=0.02)


@pytest.mark.parametrize("sign", [0, -1])
def test_decisions_that_tell_nothing_or_mislead_get_the_class_shares(sign):
    log_odds, y = draw(np.random.default_rng(0), 400)
    _, pooled = calibrate([HeldOut(1, np.arange(400), sign * log_odds, True, 0.0, 1.0)], y)
    assert softmax(pooled.logits, axis=1)[:, 1] == pytest.approx(y.mean(), abs=0.015)


def test_a_few_rows_that_are_separated_do_not_give_certainty():
    y = np.arange(12) % 2
    _, pooled = calibrate([HeldOut(1, np.arange(12), 80.0 * (y - 0.5), True, 0.0, 40.0)], y)
    assert 0.7 < softmax(pooled.logits, axis=1)[y == 1, 1].min() <= 7 / 8


@pytest.mark.parametrize(("settings", "cut"), [({}, 0.5), ({"balanced": True}, None), ({"chosen_threshold": 0.3}, 0.3)])
def test_a_test_set_is_scored_as_scikit_learn_and_scipy_score_it(settings, cut):
    log_odds, y = draw(np.random.default_rng(0), 500)
    found, called = (
        score(once(log_odds), table_of(y), point_of(y, **settings), test_set=True),
        expit(log_odds) >= (cut or y.mean()),
    )
    expected = {
        "error": metrics.zero_one_loss(y, called),
        "balanced_error": 1 - metrics.balanced_accuracy_score(y, called),
        "sensitivity": metrics.recall_score(y, called),
        "specificity": metrics.recall_score(y, called, pos_label=0),
        "ppv": metrics.precision_score(y, called),
        "npv": metrics.precision_score(y, called, pos_label=0),
        "log_loss": metrics.log_loss(y, expit(log_odds)),
        "auc": stats.mannwhitneyu(log_odds[y == 1], log_odds[y == 0]).statistic / y.sum() / (1 - y).sum(),
    }
    assert {name: own["estimate"] for name, own in found.items()} == pytest.approx(expected)
    exact = stats.binomtest(int(called[y == 1].sum()), int(y.sum())).proportion_ci()
    assert [found["sensitivity"][end] for end in ("low", "high")] == pytest.approx(exact)


def test_no_interval_is_narrower_than_its_rows_allow_however_often_they_are_tested():
    y, rows = np.arange(83) % 2, np.tile(np.arange(83), 6)
    found = score(
        Predictions(class_scores(9.0 * (y[rows] - 0.5)), rows, np.full(len(rows), 1 / 6)), table_of(y), point_of(y)
    )
    assert found["error"]["estimate"] == 0 and found["error"]["high"] > stats.binomtest(0, 83).proportion_ci().high
    assert found["auc"]["low"] < 0.95 and found["sensitivity"]["low"] < stats.binomtest(41, 41).proportion_ci().low


def test_at_another_prevalence_the_probabilities_and_predictive_values_are_those_of_that_population():
    rng, covered = np.random.default_rng(0), []
    y = np.arange(200) % 2
    # Unit normals at ±1 have the log-odds 2x, so the threshold of the class's share lies at zero.
    point, rate = point_of(y, balanced=True, prevalence=0.05), stats.norm.cdf(1)
    truth = {"ppv": 0.05 * rate / (0.05 * rate + 0.95 * (1 - rate)), "error": 1 - rate}
    truth["npv"] = 0.95 * rate / (0.95 * rate + 0.05 * (1 - rate))
    for _ in range(40):
        found = score(once(2 * rng.normal(2 * y - 1)), table_of(y), point)
        covered.append([found[name]["low"] <= value <= found[name]["high"] for name, value in truth.items()])
    assert np.mean(covered, axis=0).min() >= 0.95 and found["ppv"]["high"] < 0.5
    population = rng.normal(2 * (rng.random(100_000) < 0.05) - 1)
    assert np.exp(point.log_probabilities(class_scores(2 * population)))[:, 1].mean() == pytest.approx(0.05, abs=0.002)


def test_several_classes_compete_by_probability_or_by_probability_over_share():
    shares, logits = np.array([0.7, 0.2, 0.1]), np.log([[0.5, 0.3, 0.2]])
    rules = [(False, None), (True, None), (False, 0.25), (True, 0.9)]
    called = [OperatingPoint(1, shares, balanced, None, cut).classes(logits)[0] for balanced, cut in rules]
    assert called == [0, 2, 1, 2]


def test_the_roc_curve_has_the_area_of_scikit_learn_and_the_bins_show_overconfidence():
    log_odds, y = draw(np.random.default_rng(0), 2000)
    curves = diagnostic_curves(table_of(y), 1, {"true": once(log_odds), "bold": once(30 * log_odds)})
    roc, bins = curves["roc"].query("estimator == 'true'"), curves["calibration"]
    area = np.trapezoid(roc["sensitivity"], roc["false_positive_rate"])
    assert area == pytest.approx(metrics.roc_auc_score(y, log_odds), abs=0.002)
    lowest = bins.query("estimator == 'bold'").iloc[0]
    assert lowest["predicted"] < 1e-3 < 0.1 < lowest["low"]


def test_calibration_intervals_cover_however_often_the_splits_reuse_a_row():
    rng, covered = np.random.default_rng(0), []
    for _ in range(40):
        log_odds, y = draw(rng, 300)
        rows = np.concatenate([rng.permutation(300)[:60] for _ in range(30)])
        pooled = Predictions(class_scores(log_odds[rows]), rows, 1 / np.bincount(rows)[rows])
        bins = diagnostic_curves(table_of(y), 1, {"e": pooled})["calibration"]
        covered += list(bins["predicted"].between(bins["low"], bins["high"]))
    assert 0.92 < np.mean(covered) < 0.99
