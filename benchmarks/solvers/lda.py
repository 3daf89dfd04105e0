"""The path of linear discriminant analysis in its shrinkage, against scikit-learn at each shrinkage."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks.solvers.measure import Figure, milliseconds, time_ours, timed
from genvsdisc.core.sample import Sample
from genvsdisc.methods import lda

SHRINKAGES = np.geomspace(0.9, 0.01, 10)
# scikit-learn decomposes a p × p matrix for each. Beyond so many columns it gets only these, which bounds its time.
PEERS_COLUMNS = 2000


def compare(rows: int, p: int) -> Figure:
    """The features have a pooled variance of 1, so that scikit-learn's target, a multiple of I, is ours too."""
    rng, y = np.random.default_rng(0), np.arange(rows) % 2
    X = rng.normal(size=(rows, p)) + 0.5 * rng.normal(size=(rows, 1))
    for label in (0, 1):
        X[y == label] = (X[y == label] - X[y == label].mean(axis=0)) / X[y == label].std(axis=0)
    X[:, :10] += y[:, None]
    ours, fits = time_ours(lambda: lda._Decomposition(Sample(X, y)).path(np.asarray(SHRINKAGES)))
    text = f"{milliseconds(ours)} ms for {len(SHRINKAGES)} shrinkages"
    part = X[:, :PEERS_COLUMNS]
    theirs, peers = timed(lambda: [LinearDiscriminantAnalysis("lsqr", value).fit(part, y) for value in SHRINKAGES])
    if p > PEERS_COLUMNS:
        return Figure(f"{text}, {theirs / ours:.0f}× scikit-learn's speed on {PEERS_COLUMNS:,} of the columns")
    gap = max(np.abs(fit.difference - peer.coef_[0]).max() for fit, peer in zip(fits, peers, strict=True))
    return Figure(f"{text}, {theirs / ours:.0f}× scikit-learn's speed; the coefficients differ by {gap:.0e}")


WORKLOADS = {
    "LDA path, 5,000 × 500": lambda _: compare(5000, 500),
    "LDA path, 200 × 1,000": lambda _: compare(200, 1000),
    "LDA path, 200 × 20,000": lambda _: compare(200, 20_000),
}
