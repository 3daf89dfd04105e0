"""scikit-learn's boosted trees, to show what a flexible classifier would do on a table."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from genvsdisc.evaluation.held_out import held_out_metrics
from genvsdisc.tables.correction import corrected
from genvsdisc.tables.preparation import prepare
from genvsdisc.tables.table import Table

# Trees cost time in proportion to the features and the classes, and are to be a small part of a study.
_MOST_FEATURES = 60
_TREES = 60


def boosted_trees(train: Table, test: Table) -> dict[str, Any]:
    """Return the trees' metrics on the test rows, and the number of ``features`` that they were given."""
    correction, seen = corrected(train)
    prepared = prepare(sample := seen.sample(), mixed=False, standardize=False, top_features=_MOST_FEATURES)
    rounds = _TREES if sample.classes == 2 else max(2 * _TREES // sample.classes, 15)
    trees = HistGradientBoostingClassifier(
        learning_rate=min(7 / rounds, 0.3),
        max_iter=rounds,
        max_leaf_nodes=int(np.clip(len(sample.y) // 100, 4, 31)),
        min_samples_leaf=int(np.clip(sample.counts.min() // 4, 1, 10)),
        l2_regularization=1.0,
        early_stopping=False,
        random_state=0,
    ).fit(prepared.sample.X, sample.y)
    decision = trees.decision_function(prepared.transform(correction.apply(test.X, test.covariates)))
    return held_out_metrics(decision, test.y, True) | {"features": len(np.unique(prepared.source))}
