"""How often a claim or a known answer gets a firm verdict when the truth lies on the rule's own border. The mark is 5%.

On the border either firm verdict is false, and away from it the false one is rarer still.
"""

from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr
from scipy.stats import binom

from genvsdisc.analysis import evidence
from genvsdisc.analysis.classics import efron_efficiency, known_answer
from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.results import StudyResults
from genvsdisc.analysis.study import Analysis
from genvsdisc.models.registry import traits_of

RUNS, SEEDS, LEVEL = 400, 20, 0.05
MEANS = EstimatorInfo("a", "thresholded_means", "generative", "rate", {"rate": 1}, {})
LASSO = EstimatorInfo("b", "logistic", "discriminative", "rate", {"rate": 1}, {})


def study(estimators, values, scenarios, sizes, model="isotropic", **fields):
    """``values(label, n, **scenario)`` gives each metric for all seeds."""
    parts = [
        {"model": model, "p": 10, "s": 4, "n": n, "seed": np.arange(SEEDS), "estimator": info.label, "status": "ok"}
        | {"bayes_error": ndtr(-1)}
        | scenario
        | values(info.label, n, **scenario)
        for scenario, n, info in product(scenarios, sizes, estimators)
    ]
    columns = {name: np.concatenate([np.broadcast_to(part[name], SEEDS) for part in parts]) for name in parts[0]}
    swept, fields = [name for name in scenarios[0] if name != "s"], {"params": {}, "traits": traits_of(model)} | fields
    results = StudyResults("x", "", model, swept=swept, estimators=estimators, metrics=pd.DataFrame(columns), **fields)
    return Analysis(results)


def noise(rng, df=10):
    """Skewed like an excess error, with mean 1."""
    return rng.chisquare(df, SEEDS) / df


def always_better(rng):
    def values(label, n):
        return {"error": 0.16 + 0.02 * noise(rng) + 0.1 * (label == "b" and n != 50), "excess_error": 0.02}

    return next(evidence.always_better(study([MEANS, LASSO], values, [{}], [25, 50, 100])))["verdict"]


def plateau(rng):
    # A seed that has left the plateau stays off it, since its samples are nested.
    ends = {s: 100 * (s / 4) ** evidence.GROWTH * np.exp(0.2 * rng.logistic(size=SEEDS)) for s in (4, 64)}

    def values(label, n, s):
        return {"error": np.where(n < ends[s], 0.5, 0.2 + 0.2 * expit(1 - n / ends[s]))}

    return next(evidence.plateaus(study([LASSO], values, [{"s": 4}, {"s": 64}], range(25, 401, 25))))["verdict"]


def onset(rng):
    def values(label, n, s, distance):
        start = 200 * s**evidence.GROWTH
        return {"error": 0.2, "precision": 1.0, "l2_error": noise(rng, 100) / np.sqrt(n + start)}

    scenarios = [{"s": 1, "distance": 0.5}, {"s": 16, "distance": 2.0}]
    return next(evidence.onsets(study([LASSO], values, scenarios, 12 * 2 ** np.arange(12))))["verdict"]


def degree(rng):
    def values(label, n, hub_size):
        return {
            "error": 0.2,
            "l2_error": noise(rng, 50) * (evidence.SAME_RATIO if (label, hub_size) == ("a", 10) else 1),
        }

    pair = [
        EstimatorInfo("a", "thresholded_precisions", "generative", "cv", "cv", {}),
        EstimatorInfo("b", "logistic", "discriminative", "cv", "cv", {}),
    ]
    scenarios, params = [{"hub_size": 2}, {"hub_size": 10}], {"graph": "hub", "rho": 0.1}
    return next(evidence.degrees(study(pair, values, scenarios, [100], "gmrf", params=params)))["verdict"]


def efron(rng):
    shared = noise(rng, 7)

    def values(label, n):
        scale = 1.1 * efron_efficiency(2) if label == "lda" else 1
        return {"error": 0.2, "excess_error": scale * (0.9 * shared + 0.1 * noise(rng, 3))}

    pair = [EstimatorInfo(method, method, None, "number", 0, {}) for method in ("lda", "logistic")]
    provenance = {"config": {"studies": {"x": {"known_answer": "efron"}}}}
    return known_answer(study(pair, values, [{}], [4000], provenance=provenance)).verdict


DESIGNS = {
    "Always better, with one of three points a tie": always_better,
    "A flat start that grows like s^¼": plateau,
    "An onset of the rate that grows like s^¼": onset,
    "A degree that costs a factor 1.1": degree,
    "Efron's ratio, 10% too high": efron,
}


def rows(runs):
    for index, (name, design) in enumerate(DESIGNS.items()):
        counts = Counter(design(np.random.default_rng([index, run])) for run in range(runs))
        found = counts["supported"] + counts["reproduced"], counts["contradicted"] + counts["not_reproduced"]
        cells = {"Truth": name, "Runs": str(runs), "For": f"{found[0] / runs:.1%}", "Against": f"{found[1] / runs:.1%}"}
        yield cells, max(found) <= binom.ppf(0.99, runs, LEVEL)


def tables(scale, data):
    yield rows(max(round(RUNS * scale), 1))
