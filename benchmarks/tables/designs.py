"""Tables whose truth is known."""

import inspect
from importlib import import_module

import numpy as np
from scipy.special import expit
from sklearn.feature_extraction.text import CountVectorizer

from genvsdisc.core.arrays import Floats, Ints
from genvsdisc.tables.table import Table

Rng = np.random.Generator
_PACKAGES = {
    "scipy": "stats optimize linalg signal interpolate spatial integrate ndimage",
    "sklearn": "linear_model metrics preprocessing cluster ensemble decomposition model_selection datasets "
    "feature_selection neighbors svm manifold covariance utils",
}


def as_table(X: Floats, y: Ints, groups: Ints | None = None) -> Table:
    names, classes = [f"x{j + 1}" for j in range(X.shape[1])], list("abcd"[: y.max() + 1])
    return Table(X.astype(float), y.astype(np.int64), names, classes, groups=groups)


def _chain(rng: Rng, rows: int, p: int, rho: float) -> Floats:
    """Normal rows with the correlation rho^lag."""
    lags = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    return rng.standard_normal((rows, p)) @ np.linalg.cholesky(rho**lags).T


def correlated(rng: Rng, rows: int = 1000, p: int = 10, rho: float = 0.8, shift: float = 1.2) -> Table:
    """LDA is the true model: features 1 and 5 are shifted."""
    X, y = _chain(rng, rows, p, rho), rng.integers(2, size=rows)
    X[:, [0, 4]] += shift * y[:, None]
    return as_table(X, y)


def log_normal(rng: Rng, rows: int = 1500, sigma: float = 1.2) -> Table:
    """Logistic regression is the true model, and the features are far from normal."""
    X = rng.lognormal(0, sigma, (rows, 4))
    return as_table(X, rng.random(rows) < expit(6 * (X @ [1, -1, 1, -1] - 1)))


def rare(rng: Rng, rows: int = 400, p: int = 8) -> Table:
    """About 12% events, with heavy tails and an AUC near 0.8."""
    X = _chain(rng, rows, p, 0.5) / np.sqrt(rng.chisquare(5, (rows, 1)) / 5)
    return as_table(X, rng.random(rows) < expit(-2.7 + X[:, :3] @ [1.0, -0.7, 0.7]))


def visits(rng: Rng, subjects: int = 120, p: int = 8) -> Table:
    """One to six rows from each subject, who has one class and accounts for four fifths of the variance."""
    people = correlated(rng, subjects, p, rho=0.6, shift=0.9)
    groups = np.repeat(np.arange(subjects), rng.integers(1, 7, subjects))
    return as_table(people.X[groups] + rng.normal(0, 0.5, (len(groups), p)), people.y[groups], groups)


def noise(rng: Rng, counts: list[int], p: int) -> Table:
    """Correlated features with heavy tails, and no difference between the classes."""
    y = np.repeat(np.arange(len(counts)), counts)
    return as_table(rng.standard_t(5, (len(y), p)) + rng.normal(size=(len(y), 3)) @ rng.normal(size=(3, p)), y)


def four_classes(rng: Rng, rows: int = 850, p: int = 18) -> Table:
    """QDA is the true model: each class has its own correlation, and the means differ little."""
    y = np.arange(rows) % 4
    X = np.empty((rows, p))
    for label, rho in enumerate((0.2, 0.5, 0.7, 0.85)):
        X[y == label] = _chain(rng, int((y == label).sum()), p, rho) + rng.normal(0, 0.25, p)
    return as_table(X, y)


def documents(rng: Rng, rows: int = 800, words: int = 1000) -> Table:
    """Multinomial naive Bayes is the true model: Zipf's law, tilted in each class, and lengths that vary."""
    y = np.arange(rows) % 2
    shares = rng.lognormal(0, 0.35, (2, words)) / np.arange(10, words + 10)
    lengths = np.ceil(rng.lognormal(3.5, 0.7, rows)).astype(int)
    return as_table(rng.multinomial(lengths, (shares / shares.sum(axis=1, keepdims=True))[y]), y)


def docstrings(rng: Rng, each: int = 400, words: int = 1000) -> Table:
    """Word counts of the first paragraphs of the installed SciPy's and scikit-learn's docstrings, by package."""
    texts = [text for package in _PACKAGES for text in rng.permutation(_first_paragraphs(package))[:each]]
    counter = CountVectorizer(max_features=words)
    X = counter.fit_transform(texts).toarray().astype(float)
    return Table(X, np.repeat([0, 1], each), list(counter.get_feature_names_out()), list(_PACKAGES))


def _first_paragraphs(package: str) -> list[str]:
    modules = [import_module(f"{package}.{name}") for name in _PACKAGES[package].split()]
    public = [vars(module).get(name) for module in modules for name in module.__all__]
    members = [item for kind in public if inspect.isclass(kind) for item in vars(kind).items()]
    public += [member for name, member in members if inspect.isfunction(member) and not name.startswith("_")]
    paragraphs = {(inspect.getdoc(item) or "").split("\n\n")[0] for item in public if callable(item)}
    return sorted(text for text in paragraphs if len(text.split()) >= 5)
