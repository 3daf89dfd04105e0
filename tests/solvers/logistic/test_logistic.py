"""The logistic solver against the KKT conditions, outside solvers and closed forms."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression

from genvsdisc.settings.errors import InputError
from genvsdisc.solvers import logistic_path
from genvsdisc.solvers.logistic.features import Features, Products
from genvsdisc.solvers.logistic.loss import Labels, point_at
from genvsdisc.solvers.logistic.solver import FoldPaths, largest_penalty


def table(rows, p, classes=2, seed=0, shared=0.5):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    X = rng.normal(1, 1, (rows, p)) + shared * rng.normal(size=(rows, 1))
    X[:, :3] += 0.7 * rng.normal(size=(classes, min(p, 3)))[y]
    return X, y


def products(X):
    first, second = np.triu_indices(X.shape[1])
    return X[:, first] * X[:, second]


def residuals_of(path, X, y, l1_ratio=1.0, weights=None, fit_intercept=True):
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    found = []
    for penalty, coef, intercept in zip(path.penalties, path.coefs, path.intercepts, strict=True):
        scores, coef = X @ coef.T + intercept, np.atleast_2d(coef)
        errors = (expit(scores) - y)[None] if len(coef) == 1 else (softmax(scores, axis=1) - np.eye(len(coef))[y]).T
        gradient = (errors * shares) @ X + penalty * (1 - l1_ratio) * coef
        l1 = penalty * l1_ratio
        off = np.where(coef != 0, np.abs(gradient + l1 * np.sign(coef)), np.abs(gradient) - l1)
        found.append(max(off.max(), np.abs(errors @ shares).max() * fit_intercept, 0))
    return np.array(found)


def solve_and_check(X, y, penalties, tol=1e-6, features="linear", **options):
    path = logistic_path(X, y, penalties, tol, features=features, **options)
    found = residuals_of(path, X if features == "linear" else products(X), y, **options)
    assert set(path.status) == {"ok"}
    assert found.max() <= tol
    np.testing.assert_allclose(path.kkt, found, atol=tol / 20)
    return path


@pytest.mark.parametrize("tol", [1e-6, 1e-12])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize(
    ("rows", "p", "classes"), [(200, 8, 2), (100, 300, 2), (50, 1500, 2), (90, 6, 3), (48, 1100, 4)]
)
def test_paths_meet_the_kkt_conditions(rows, p, classes, l1_ratio, tol):
    X, y = table(rows, p, classes)
    X[:, 3], X[:, 4] = X[:, 2], 7.0
    weights = np.random.default_rng(1).integers(0, 5, rows).astype(float)
    penalties = largest_penalty(X, y) * np.geomspace(3, 3e-3, 14)
    path = solve_and_check(X, y, penalties, tol, l1_ratio=l1_ratio, weights=weights)
    assert np.abs(path.coefs[..., 4]).max() < 1e-12


@given(
    rows=st.integers(4, 60),
    p=st.integers(1, 70),
    classes=st.integers(2, 4),
    seed=st.integers(0, 1000),
    l1_ratio=st.sampled_from([0.0, 0.05, 0.7, 1.0]),
    penalty=st.floats(1e-5, 2),
    fit_intercept=st.booleans(),
)
def test_cold_starts_meet_the_kkt_conditions(rows, p, classes, seed, l1_ratio, penalty, fit_intercept):
    X, y = table(rows, p, classes, seed)
    path = solve_and_check(X, y, [penalty], 1e-9, l1_ratio=l1_ratio, fit_intercept=fit_intercept)
    assert fit_intercept or not path.intercepts.any()


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4, 0.0])
def test_agrees_with_scikit_learn(classes, l1_ratio):
    X, y = table(150, 12, classes)
    X -= X.mean(axis=0)
    theirs = LogisticRegression(C=1 / (150 * 0.02), l1_ratio=l1_ratio, solver="saga", tol=1e-11, max_iter=10**5)
    theirs.fit(X, y)
    ours = logistic_path(X, y, 0.02, 1e-10, l1_ratio=l1_ratio)
    np.testing.assert_allclose(np.atleast_2d(ours.coefs[0]), theirs.coef_, atol=1e-7)
    np.testing.assert_allclose(ours.intercepts[0], theirs.intercept_, atol=1e-7)


def test_one_binary_feature_gives_the_log_odds_ratio_from_counts():
    X, y, counts = np.array([[0.0], [0], [1], [1]]), np.array([0, 1, 0, 1]), np.array([7e8, 2e8, 1e8, 5e8])
    path = logistic_path(X, y, [0, 1e-9], 1e-12, weights=counts)
    assert path.status == ("ok", "ok")
    np.testing.assert_allclose(path.coefs[0, 0], np.log(5 * 7 / 2), atol=1e-10)
    np.testing.assert_allclose(path.intercepts[0], np.log(2 / 7), atol=1e-10)
    # The penalty moves λ·(all observations) from one cell to the other in each half of the table.
    moved = 1e-9 * counts.sum()
    expected = np.log((5e8 - moved) / (1e8 + moved) * (7e8 - moved) / (2e8 + moved))
    np.testing.assert_allclose(path.coefs[1, 0], expected, rtol=0, atol=1e-10)


def test_the_intercept_is_free():
    x, y = np.resize([-1.0, 1.0], (20, 1)), np.arange(20) < 4
    path = logistic_path(x, y, 1 / (20 * 0.1))
    assert not path.coefs.any()
    assert expit(path.intercepts[0]) == pytest.approx(0.2)


@pytest.mark.parametrize("features", ["linear", "quadratic"])
@pytest.mark.parametrize("classes", [2, 3])
def test_largest_penalty_is_where_the_first_feature_enters(features, classes):
    X, y = table(61, 40, classes)
    top = largest_penalty(X, y, l1_ratio=0.5, features=features)
    path = logistic_path(X, y, top * np.array([100, 1.0001, 0.999]), l1_ratio=0.5, features=features)
    assert [np.count_nonzero(coef) for coef in path.coefs] == [0, 0, 1]


def test_penalties_come_back_in_the_order_given():
    X, y = table(80, 10)
    path = solve_and_check(X, y, [0.01, 0.0, 0.3, 0.01, 0.05])
    assert path.penalties.tolist() == [0.01, 0.0, 0.3, 0.01, 0.05]


def test_labels_layout_and_type_of_the_input_do_not_matter():
    X, y = table(61, 200)
    X = X.astype(np.float32).astype(float)
    frozen = X.copy()
    frozen.flags.writeable = False
    expected = logistic_path(X, y, 0.03, 1e-10).coefs
    for same in (np.asfortranarray(X), X.astype(np.float32), np.repeat(X, 2, axis=1)[:, ::2], X.tolist(), frozen):
        path = logistic_path(same, np.array(["case", "control"])[y], 0.03, 1e-10)
        np.testing.assert_allclose(path.coefs, expected, atol=1e-7)
    assert path.classes.tolist() == ["case", "control"]
    np.testing.assert_array_equal(X, frozen)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.0])
@pytest.mark.parametrize(("rows", "p"), [(300, 13), (40, 130)])
def test_badly_scaled_columns(rows, p, l1_ratio):
    X, y = table(rows, p)
    solve_and_check(X * 10.0 ** np.resize(np.arange(-6, 7), p), y, [1.0, 1e-2, 1e-4], l1_ratio=l1_ratio)


def test_the_unpenalised_fit_does_not_depend_on_units_or_origin():
    X, y = table(300, 4)
    units = np.array([1e-9, 1.0, 1e7, 1e-3])
    moved = logistic_path((X + np.array([0, 1e6, 0, 0])) * units, y, 0)
    assert moved.status == ("ok",)
    np.testing.assert_allclose(moved.coefs * units, logistic_path(X, y, 0, 1e-12).coefs, atol=2e-5)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.0])
def test_nearly_collinear_columns(l1_ratio):
    X, y = table(200, 30, shared=300.0)
    solve_and_check(X / 300, y, [1e-3, 1e-5, 1e-7, 0], 1e-11, l1_ratio=l1_ratio)


def test_duplicated_columns_share_an_unpenalised_coefficient():
    X, y = table(100, 3)
    once, twice = logistic_path(X, y, 0, 1e-10).coefs[0], logistic_path(np.tile(X, 2), y, 0, 1e-10).coefs[0]
    np.testing.assert_allclose(twice, np.tile(once / 2, 2), atol=2e-3)
    np.testing.assert_allclose(twice[:3] + twice[3:], once, atol=1e-8)


@pytest.mark.parametrize("l1_ratio", [0.0, 0.01])
def test_thousands_of_nonzero_coefficients(l1_ratio):
    X, y = table(50, 12_000)
    path = solve_and_check(X, y, [1.0, 0.1, 1e-3], 1e-8, l1_ratio=l1_ratio)
    assert np.count_nonzero(path.coefs[-1]) > 1500


@pytest.fixture
def never_written_out(monkeypatch):
    monkeypatch.setattr("genvsdisc.solvers.logistic.solver.SMALL", 0)
    monkeypatch.setattr("genvsdisc.core.sparse_rows.MOST_DENSE_ENTRIES", 0)


def word_counts(rows, p, classes):
    """Common and rare words, with an empty column, a constant one and a copy."""
    rng, y = np.random.default_rng(0), np.arange(rows) % classes
    rates = 8 / np.arange(1, p + 1) * np.exp(0.5 * rng.normal(size=(classes, p)))
    X = rng.poisson(rates[y] * rng.lognormal(0, 0.5, (rows, 1))).astype(float)
    X[:, 3], X[:, 4], X[:, 5] = X[:, 2], 7.0, 0.0
    return X, y


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
@pytest.mark.parametrize(
    ("rows", "p", "classes", "fit_intercept"), [(300, 30, 2, False), (90, 1200, 2, True), (120, 200, 4, True)]
)
def test_sparse_paths_meet_the_kkt_conditions(rows, p, classes, fit_intercept, l1_ratio, never_written_out):
    X, y = word_counts(rows, p, classes)
    weights = np.random.default_rng(1).integers(0, 5, rows).astype(float)
    options = {"l1_ratio": l1_ratio, "weights": weights, "fit_intercept": fit_intercept}
    penalties = largest_penalty(sparse.csc_array(X), y) * np.geomspace(2, 3e-3, 14)
    path = logistic_path(sparse.csr_matrix(X), y, penalties, 1e-9, **options)
    assert set(path.status) == {"ok"}
    assert residuals_of(path, X, y, **options).max() <= 1e-9


@pytest.mark.parametrize("penalty", [0.1, [0.1] * 2 + list(np.geomspace(1, 0.1, 10))])
def test_a_sparse_value_that_is_not_finite_is_located(penalty, never_written_out):
    X, y = word_counts(20, 50, 2)
    X[5, 2] = np.nan
    with pytest.raises(InputError, match="nan in column 2"):
        logistic_path(sparse.csr_array(X), y, penalty)


@pytest.mark.parametrize(("l1_ratio", "patience"), [(1.0, 25), (0.5, 25), (0.0, 25), (1.0, 1)])
def test_many_classes_with_correlated_columns(l1_ratio, patience, monkeypatch):
    monkeypatch.setattr("genvsdisc.solvers.logistic.descent.DESCENT_STEPS", patience)
    X, y = table(200, 60, 12, shared=2.0)
    path = solve_and_check(X, y, largest_penalty(X, y) * np.geomspace(1, 3e-3, 8), 1e-9, l1_ratio=l1_ratio)
    assert np.count_nonzero(path.coefs[-1]) > 300


@pytest.mark.parametrize("l1_ratio", [1.0, 0.3, 0.0])
@pytest.mark.parametrize(
    ("rows", "p", "classes", "kind"),
    [(70, 20, 2, np.array), (50, 1100, 2, np.array), (60, 90, 3, np.array), (60, 1100, 2, sparse.csr_array)],
)
def test_folds_as_weights_score_as_separate_fits_do(rows, p, classes, kind, l1_ratio, never_written_out):
    X, y = table(rows, p, classes) if kind is np.array else word_counts(rows, p, classes)
    weights = (np.arange(rows) // classes % 3 != np.arange(3)[:, None]) * (1.0 + np.arange(rows) % 5)
    penalties = largest_penalty(X, y) * np.geomspace(1, 0.1, 6)
    paths = FoldPaths(kind(X), y, weights, l1_ratio, penalties[-1])
    scores = np.concatenate([paths.scores(part, 1e-8) for part in np.split(penalties, 2)], axis=1)
    for own, found in zip(weights, scores, strict=True):
        alone = logistic_path(X[own > 0], y[own > 0], penalties, 1e-10, l1_ratio=l1_ratio, weights=own[own > 0])
        expected = alone.coefs.reshape(6, -1, p) @ X.T + alone.intercepts.reshape(6, -1, 1)
        if classes > 2:
            found, expected = np.diff(found, axis=1), np.diff(expected, axis=1)
        # Among rare words the lasso has ties, so only the training rows' scores are unique.
        compared = own > 0 if kind is not np.array and l1_ratio == 1 else slice(None)
        np.testing.assert_allclose(found[..., compared], expected[..., compared], atol=1e-5)


@pytest.mark.parametrize(("classes", "l1_ratio"), [(2, 1.0), (3, 0.5)])
def test_a_path_over_many_products_is_screened_by_a_bound(classes, l1_ratio, monkeypatch):
    X, y = table(400, 80, classes, shared=0.1)
    X = (X - 1) * np.geomspace(2, 0.5, 80)
    X[:, 10], X[:, 11] = 0.0, 1.0
    penalties = largest_penalty(X, y, l1_ratio=l1_ratio, features="quadratic") * np.geomspace(1, 0.1, 40)
    correlate, vectors = Products.over_norms, []
    monkeypatch.setattr(Products, "over_norms", lambda *given: (vectors.extend(given[1]), correlate(*given))[1])
    assert len(solve_and_check(X, y, penalties, features="quadratic", l1_ratio=l1_ratio).support) > 10
    assert 0 < len(vectors) < len(penalties) * (classes - 1) / 2


def test_penalties_at_uneven_distances():
    X, y = table(120, 200)
    shares = [1e6, 1, 0.999999, 0.5, 0.49, 0.48, 0.05, 0.0499, 0.03, 0.01, 0.0099, 1e-4]
    solve_and_check(X, y, largest_penalty(X, y) * np.array(shares), 1e-9)


def test_many_rows():
    X, y = table(600_000, 8)
    solve_and_check(X, y, [1e-4], 1e-12)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_wide_path_in_either_memory_order(order):
    X, y = table(203, 4501)
    solve_and_check(np.asarray(X, order=order), y, largest_penalty(X, y) * np.geomspace(1, 0.05, 20))


def test_running_out_of_steps_is_a_status():
    X, y = table(100, 200)
    path = logistic_path(X, y, 0.005, 1e-10, max_iter=2)
    assert path.status == ("not_converged",)
    np.testing.assert_allclose(path.kkt, residuals_of(path, X, y))


def test_an_unreachable_tolerance_is_a_status():
    X, y = table(100, 20)
    path = logistic_path(X, y, 0.01, 1e-30)
    assert path.status == ("not_converged",)
    assert path.kkt[0] < 1e-14


@pytest.mark.parametrize(
    ("classes", "l1_ratio", "tol"), [(2, 1, 1e-6), (2, 1, 1e-11), (2, 0.5, 1e-6), (3, 1, 1e-6), (2, 0, 1e-8)]
)
def test_quadratic_features_solve_the_materialised_problem(classes, l1_ratio, tol):
    X, y = table(150, 50, classes)
    X = (X - 1) * np.random.default_rng(2).uniform(0.5, 2, 50)
    X[:, 7] = 0
    penalties = largest_penalty(X, y, features="quadratic") * np.geomspace(1.2, 0.02, 40)
    path = solve_and_check(X, y, penalties, tol, features="quadratic", l1_ratio=l1_ratio)
    linear = logistic_path(products(X), y, penalties, tol, l1_ratio=l1_ratio)
    np.testing.assert_allclose(path.coefs, linear.coefs, atol=3000 * tol)


def test_difference_is_the_matrix_of_the_rule():
    X, y = table(100, 6)
    path = logistic_path(X, y, 0.003, features="quadratic")
    difference = path.difference(0)
    assert np.diag(difference).any()
    np.testing.assert_array_equal(difference, difference.T)
    np.testing.assert_allclose(-np.einsum("ij,jk,ik->i", X, difference, X) / 2, products(X) @ path.coefs[0])


def test_half_a_million_products_are_never_formed():
    X, y = np.random.default_rng(0).normal(size=(2000, 1000)), np.arange(2000) % 2
    X[y == 1, 1] += X[y == 1, 0]
    logistic_path(X[:50, :50], y[:50], 0.06, features="quadratic")  # Leaves compilation out of the trace.
    tracemalloc.start()
    path = logistic_path(X, y, 0.06, features="quadratic")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert path.status == ("ok",)
    assert path.difference(0)[0, 1] < -0.1
    assert peak < 300e6


GOOD = {"X": np.arange(400.0).reshape(4, 100), "y": [0, 1, 0, 1], "penalties": [0.1]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": np.ones(4)}, "shape"),
        ({"X": np.ones((4, 0))}, "shape"),
        ({"X": [["a"]] * 4}, "real numbers"),
        ({"X": np.ones((4, 2)) * 1j}, "complex"),
        ({"X": np.full((4, 2), 1e200) * [[1], [2], [3], [5]]}, "Rescale"),
        ({"y": [0, 1]}, "one label per row"),
        ({"y": [1, 1, 1, 1]}, "one class"),
        ({"y": [0, 1, np.nan, 1]}, "missing"),
        ({"y": [0, "a", None, 1]}, "missing"),
        ({"y": [0.1, 0.2, 0.3, 0.4]}, "continuous"),
        ({"penalties": []}, "penalties"),
        ({"penalties": [-1]}, "negative"),
        ({"penalties": [1, np.nan]}, "not finite"),
        ({"tol": 0}, "tol"),
        ({"l1_ratio": 1.5}, "l1_ratio"),
        ({"max_iter": 0}, "max_iter"),
        ({"weights": [1, 1]}, "one weight per row"),
        ({"weights": [1, -1, 1, 1]}, "negative"),
        ({"weights": [1, 0, 1, 0]}, "Class 1 has no weight"),
        ({"features": "quadratc"}, "Did you mean 'quadratic'"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(InputError, match=message):
        logistic_path(**(GOOD | change))


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("features", ["linear", "quadratic"])
@pytest.mark.parametrize(("p", "penalty"), [(3, 0.1), (3, 0), (100, 0.1), (100, 0)])
def test_a_value_that_is_not_finite_is_located(value, features, p, penalty):
    X, y = table(20, p)
    X[5, 2] = value
    with pytest.raises(InputError, match="column 2"):
        logistic_path(X, y, penalty, features=features)


def test_small_probabilities_keep_their_relative_accuracy():
    scores = np.linspace(-500, 500, 20_001)
    point = point_at(scores[None], Labels(np.ones(len(scores), np.int64), np.ones(len(scores))))
    np.testing.assert_allclose(point.residual[0], -expit(-scores), rtol=1e-13)
    middle = np.abs(scores) < 10
    np.testing.assert_allclose(point.chance[0, middle], expit(scores[middle]), rtol=2e-15)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_ridge_on_products_too_many_to_form(fit_intercept):
    X, y = table(120, 300)
    solve_and_check(X - 1, y, [10.0, 0.1], 1e-8, features="quadratic", l1_ratio=0.0, fit_intercept=fit_intercept)


@pytest.mark.parametrize("features", ["linear", "quadratic"])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_wide_constant_table_predicts_the_base_rate(features, fit_intercept):
    X, y = np.full((10, 40), 1.7), np.arange(10) < 2
    path = solve_and_check(X, y, [0.0], 1e-10, features=features, fit_intercept=fit_intercept)
    row = X[0] if features == "linear" else products(X)[0]
    assert expit(path.coefs[0] @ row + path.intercepts[0]) == pytest.approx(0.2)


def test_the_rows_span_is_found_where_the_quick_svd_fails(monkeypatch):
    def fail(*arguments, **options):
        raise np.linalg.LinAlgError("SVD did not converge")

    X = np.random.default_rng(0).normal(size=(4, 9))[[0, 1, 2, 3, 3]]
    monkeypatch.setattr(np.linalg, "svd", fail)
    rows, _ = Features(X).row_space(about_first=False)
    assert rows.shape == (5, 4)
    np.testing.assert_allclose(rows @ rows.T, X @ X.T, atol=1e-12)
