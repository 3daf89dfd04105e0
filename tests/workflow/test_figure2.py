"""Figure 2 with 200 seeds, against an independent implementation's means and standard errors."""

import numpy as np

# (s, n): the mean error and its standard error for gen-thresh at L, logistic at L, and logistic at L / 4.
REFERENCE = {
    (4, 25): [(0.2543, 0.0025), (0.5000, 0.0000), (0.2506, 0.0033)],
    (4, 50): [(0.1971, 0.0010), (0.4886, 0.0032), (0.1900, 0.0013)],
    (4, 100): [(0.1741, 0.0003), (0.2909, 0.0044), (0.1693, 0.0005)],
    (4, 200): [(0.1649, 0.0001), (0.1852, 0.0013), (0.1625, 0.0002)],
    (4, 400): [(0.1615, 0.0001), (0.1630, 0.0002), (0.1604, 0.0001)],
    (16, 25): [(0.3588, 0.0026), (0.5000, 0.0000), (0.3865, 0.0029)],
    (16, 50): [(0.2711, 0.0018), (0.5000, 0.0000), (0.2995, 0.0021)],
    (16, 100): [(0.2093, 0.0010), (0.4995, 0.0005), (0.2299, 0.0013)],
    (16, 200): [(0.1767, 0.0004), (0.4786, 0.0030), (0.1853, 0.0006)],
    (16, 400): [(0.1658, 0.0001), (0.3060, 0.0018), (0.1688, 0.0002)],
    (64, 25): [(0.4205, 0.0015), (0.5000, 0.0000), (0.4464, 0.0017)],
    (64, 50): [(0.3772, 0.0015), (0.5000, 0.0000), (0.4090, 0.0016)],
    (64, 100): [(0.3129, 0.0012), (0.5000, 0.0000), (0.3487, 0.0012)],
    (64, 200): [(0.2450, 0.0008), (0.5000, 0.0000), (0.2827, 0.0009)],
    (64, 400): [(0.1945, 0.0004), (0.4990, 0.0005), (0.2235, 0.0006)],
}
ESTIMATORS = {
    "gen-thresh": {"method": "thresholded_means", "penalty": {"rate": 1}},
    "logistic": {"method": "logistic", "penalty": {"rate": 1}},
    "quarter": {"method": "logistic", "penalty": {"rate": 0.25}},
}


def test_means_match_within_four_combined_standard_errors(new_project):
    project = new_project()
    project.study.update(p=512, s=[4, 16, 64], n=[25, 50, 100, 200, 400], seeds=200, estimators=ESTIMATORS)
    project.study["bounds"] = {"statements": []}
    project.run(cores=2)
    summary = project.table("summary").query("metric == 'error'").set_index(["s", "n", "estimator"])
    assert (summary["count"] == 200).all()
    for (s, n), references in REFERENCE.items():
        for label, (mean, se) in zip(ESTIMATORS, references, strict=True):
            ours = summary.loc[s, n, label]
            assert abs(ours["mean"] - mean) <= 4 * np.hypot(ours["se"], se), (s, n, label)
