import numpy as np
import pytest

from genvsdisc.analysis.verdict.calibration import HeldOut, row_noise
from genvsdisc.tables.table import Table


def table_of(y, groups=None):
    return Table(np.zeros((len(y), 1)), np.asarray(y, int), ["x"], list("abc"[: max(y) + 1]), groups=groups)


@pytest.mark.parametrize("copies", [1, 3])
def test_for_fixed_rules_the_rows_give_the_textbook_covariance_and_a_subject_counts_once(copies):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=50)
    decisions = y - 0.5 + rng.normal(size=(2, 50))
    subject = np.repeat(np.arange(50), copies)
    predictions = [[HeldOut(10, np.arange(len(subject)), decision[subject], True, 0, 1)] * 2 for decision in decisions]
    noise = row_noise(table_of(y[subject], subject), [10], predictions)
    assert noise.subjects == 50
    assert noise.covariance["error"][0] == pytest.approx(np.cov((decisions > 0) != y) / 50)
