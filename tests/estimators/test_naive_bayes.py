import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB, MultinomialNB

from genvsdisc import Logistic, NaiveBayes, Penalty, Sample
from genvsdisc.methods import naive_bayes
from genvsdisc.settings.errors import InputError


@pytest.fixture(params=[2, 3], ids=["two classes", "three classes"])
def clinic(request):
    rng = np.random.default_rng(0)
    y = rng.choice(request.param, 120, p=[[0.3, 0.7], [0.2, 0.3, 0.5]][request.param - 2])
    columns = {
        "age": rng.normal(50 + 4 * y, 5 + 2 * y),
        "site": np.array(list("abc"))[rng.binomial(2, 0.3 + 0.2 * y)],
        "smokes": rng.random(120) < 0.3 + 0.2 * y,
        "visits": rng.poisson(1 + y),
    }
    return pd.DataFrame(columns), y


@pytest.mark.parametrize(
    ("ours", "theirs", "draw"),
    [
        (NaiveBayes(0, variances="per_class"), GaussianNB(var_smoothing=0), lambda rng, q: rng.normal(q, q)),
        (NaiveBayes(0.5, families="bernoulli"), BernoulliNB(alpha=0.5), lambda rng, q: rng.binomial(1, q)),
        (NaiveBayes(families="categorical"), CategoricalNB(), lambda rng, q: rng.binomial(3, q)),
    ],
    ids=["gaussian", "bernoulli", "categorical"],
)
def test_it_agrees_with_scikit_learn(clinic, ours, theirs, draw):
    rng, y = np.random.default_rng(1), clinic[1]
    X = draw(rng, rng.uniform(0.2, 0.8, (3, 5))[y])
    np.testing.assert_allclose(ours.fit(X, y).predict_log_proba(X), theirs.fit(X, y).predict_log_proba(X), atol=1e-9)


@pytest.mark.parametrize("variances", ["unit", "pooled", "per_class"])
def test_a_mixed_table_multiplies_its_densities(clinic, variances):
    X, y = clinic
    pooled = ((X["age"] - X["age"].groupby(y).transform("mean")) ** 2).mean()
    joint = []
    for _, rows in X.groupby(y):
        n = len(rows)
        own = (n * rows["age"].var(ddof=0) + 2 * pooled) / (n + 2)
        variance = {"unit": 1, "pooled": pooled, "per_class": own}[variances]
        joint.append(
            np.log(n)
            + stats.norm.logpdf(X["age"], rows["age"].mean(), np.sqrt(variance))
            + np.log([((rows["site"] == site).sum() + 2) / (n + 6) for site in X["site"]])
            + stats.bernoulli.logpmf(X["smokes"].astype(int), (rows["smokes"].sum() + 2) / (n + 4))
            + stats.poisson.logpmf(X["visits"], (rows["visits"].sum() + 2) / n)
        )
    fitted = NaiveBayes(2, families={"visits": "poisson"}, variances=variances).fit(X, y)
    assert fitted.families_ == ("gaussian", "categorical", "bernoulli", "poisson")
    np.testing.assert_allclose(fitted.predict_proba(X), softmax(np.transpose(joint), axis=1), atol=1e-10)
    assert hasattr(fitted, "coef_") == (variances != "per_class")


def test_the_implied_logistic_weights_give_the_same_probabilities(clinic):
    X, y = clinic
    fitted = NaiveBayes(families={3: "poisson"}).fit(X, y)
    design = pd.get_dummies(X, prefix_sep="=")[fitted.coef_names_].to_numpy(dtype=float)
    scores = design @ fitted.coef_.T + fitted.intercept_
    scores = np.column_stack([np.zeros(120), scores]) if len(fitted.classes_) == 2 else scores
    np.testing.assert_allclose(softmax(scores, axis=1), fitted.predict_proba(X), atol=1e-10)


@pytest.mark.parametrize("columns", [["age", "smokes", "visits"], ["age", "site", "smokes", "visits"]])
def test_a_missing_value_is_as_if_the_column_were_absent(clinic, columns):
    X, y = clinic[0][columns], clinic[1]
    families = {"age": "gaussian", "site": "categorical", "smokes": "bernoulli", "visits": "poisson"}
    full = NaiveBayes(families=[families[name] for name in columns]).fit(X, y)
    for gone in columns:
        rest = X.drop(columns=gone)
        without = NaiveBayes(families=[families[name] for name in rest]).fit(rest, y)
        np.testing.assert_allclose(full.predict_proba(X.assign(**{gone: None})), without.predict_proba(rest))


@pytest.mark.parametrize("column", ["age", "site", "smokes", "visits"])
def test_missing_training_values_leave_the_estimate_to_the_other_rows(clinic, column):
    X, y = clinic[0][[column]].convert_dtypes(), clinic[1]
    kept = np.arange(120) % 4 > 0
    holed = X.copy()
    holed.loc[~kept, column] = pd.NA
    family = "poisson" if column == "visits" else "auto"
    first, second = NaiveBayes(families=family).fit(holed, y), NaiveBayes(families=family).fit(X[kept], y[kept])
    np.testing.assert_allclose(first.difference_, second.difference_)


@pytest.mark.parametrize("family", ["gaussian", "bernoulli", "poisson", "categorical"])
def test_a_feature_that_a_class_never_shows_is_no_evidence(family):
    X = np.array([[0, 1, 1, np.nan, np.nan], [np.nan] * 5]).T
    fitted = NaiveBayes(0, families=family, variances="per_class").fit(X, [0, 0, 0, 1, 1])
    np.testing.assert_allclose(fitted.predict_proba([[0, 1], [1, 0]])[:, 1], 0.4)


@pytest.mark.parametrize("penalty", [0, 1])
@pytest.mark.parametrize("variances", ["pooled", "per_class"])
@pytest.mark.parametrize(("copies", "departure"), [(1, 0.01), (1, 0.5), (10, 0.1), (1000, 0.01)])
def test_a_feature_constant_in_one_class_does_not_overrule_the_rest(variances, penalty, copies, departure):
    X, y = [[1, 0], [2, 0], [3, 0], [11, 0], [12, 1], [13, 0]] * copies, [0, 0, 0, 1, 1, 1] * copies
    assert NaiveBayes(penalty, variances=variances).fit(X, y).predict([[2, departure]]) == [0]


@pytest.mark.parametrize(("seen", "unseen"), [([0, 0, 1, 1], 2), (list("xxyy"), "z")])
def test_a_new_level_is_no_evidence(seen, unseen):
    fitted = NaiveBayes(families="categorical").fit([[level] for level in seen], [0, 0, 1, 1])
    np.testing.assert_allclose(fitted.predict_proba([[unseen], [seen[-1]]])[:, 1], [0.5, 0.75])
    assert fitted.difference_ == pytest.approx(np.log(9))


@pytest.mark.parametrize("family", ["bernoulli", "poisson", "categorical"])
def test_an_infinite_maximum_likelihood_weight_is_reported(family):
    with pytest.warns(ConvergenceWarning, match="separated"):
        fitted = NaiveBayes(0, families=family).fit([[0], [0], [0], [1]], [0, 0, 1, 1])
    at_zero = 1 / (1 + np.exp(0.5)) if family == "poisson" else 1 / 3
    np.testing.assert_allclose(fitted.predict_proba([[0], [1]])[:, 1], [at_zero, 1], atol=1e-8)


@pytest.mark.parametrize(
    ("options", "column", "complaint"),
    [
        ({"families": "gausian"}, [1, 2], "Did you mean 'gaussian'"),
        ({"families": {"agee": "poisson"}}, [1, 2], "Did you mean 'age'"),
        ({"families": ["poisson"] * 2}, [1, 2], "2 entries for 1 columns"),
        ({"families": "poisson"}, [1, -2], "negative"),
        ({"families": "bernoulli"}, [1, 0.5], "0 or 1"),
        ({"families": "gaussian"}, ["a", "b"], "holds text"),
        ({"variances": "shared"}, [1, 2], "unknown variances"),
        ({}, [1, "?"], "mixes text and numbers"),
        ({}, [1, np.inf], "infinity"),
    ],
)
def test_bad_input_is_explained(options, column, complaint):
    with pytest.raises(InputError, match=complaint):
        NaiveBayes(**options).fit(pd.DataFrame({"age": column}), [0, 1])


@pytest.mark.parametrize(
    ("name", "rows", "expected"),
    [
        ("pima", 20, (0.296, 0.307)),
        ("pima", 320, (0.248, 0.233)),
        ("ionosphere", 20, (0.235, 0.210, 0.181)),
        ("ionosphere", 160, (0.177, 0.126, 0.115)),
    ],
)
def test_errors_on_public_tables_match_a_separate_implementation(public_data, name, rows, expected):
    table = pd.read_csv(public_data / f"{name}.csv")
    X, y = table.drop(columns="label").to_numpy(), pd.factorize(table["label"])[0]
    rng, errors = np.random.default_rng(0), []
    ridge = Logistic({"per_row": 1}, l1_ratio=0, standardize=True)
    fits = [NaiveBayes(), ridge, NaiveBayes(variances="per_class")][: len(expected)]
    while len(errors) < 60:
        train, test = np.split(rng.permutation(len(y)), [rows])
        if np.bincount(y[train], minlength=2).min() >= 2:
            errors.append([np.mean(each.fit(X[train], y[train]).predict(X[test]) != y[test]) for each in fits])
    # The reference is a mean of 200 such splits.
    assert (np.abs(np.mean(errors, axis=0) - expected) < 4 * np.std(errors, axis=0) * np.sqrt(1 / 60 + 1 / 200)).all()


def documents(classes):
    rng, y = np.random.default_rng(0), np.arange(40) % classes
    return rng.poisson(rng.gamma(0.3, 1, (classes, 200))[y] * rng.uniform(0.1, 1, (40, 1))).astype(float), y


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("count", [0.1, 1])
def test_the_multinomial_family_is_scikit_learns(count, classes):
    X, y = documents(classes)
    ours, theirs = NaiveBayes(count, families="multinomial"), MultinomialNB(alpha=count)
    ours.fit(X[:20], y[:20]), theirs.fit(X[:20], y[:20])
    np.testing.assert_allclose(ours.predict_log_proba(X), theirs.predict_log_proba(X), atol=1e-9)


@pytest.mark.parametrize("family", ["multinomial", "bernoulli"])
def test_the_method_takes_its_family_as_an_option_and_reads_counts_as_presence(family):
    X, y = documents(2)
    X = X[:, X[:20].any(axis=0) & ~X[:20].all(axis=0)]
    fit = naive_bayes.fit(Sample(X[:20], y[:20]), Penalty(value=1), families=family)
    logs = (MultinomialNB() if family == "multinomial" else BernoulliNB()).fit(X[:20], y[:20]).predict_log_proba(X)
    np.testing.assert_allclose(fit.rule.decision(X), logs[:, 1] - logs[:, 0], atol=1e-9)
    with pytest.raises(InputError, match="egative value"):
        naive_bayes.fit(Sample(X - X.mean(axis=0), y), Penalty(value=1), families=family)


@pytest.mark.parametrize("spelling", [[1, 2], [1.0, 2.0], ["1", "2"]])
def test_a_code_is_one_level_however_it_is_spelt(spelling):
    model = NaiveBayes().fit(pd.DataFrame({"district": ["001", "002"] * 5}), ["odd", "even"] * 5)
    assert model.predict(pd.DataFrame({"district": spelling})).tolist() == ["odd", "even"]
