"""The tables of a study with ``bounds: {survey: true}``: how separable each loss is, and Theorem 1's map."""

from collections.abc import Iterator
from functools import lru_cache
from math import inf, log, nan

import numpy as np

from genvsdisc.core.arrays import Ints
from genvsdisc.core.sample import Sample
from genvsdisc.models.isotropic import Isotropic
from genvsdisc.models.model import Model
from genvsdisc.models.sampling import draw_samples
from genvsdisc.settings.errors import InputError
from genvsdisc.theory.checks import COSTLY_BUDGET
from genvsdisc.theory.losses import problems
from genvsdisc.theory.losses.logistic import LogisticLoss
from genvsdisc.theory.losses.loss import Curvature, RestrictedLoss, sup_norm
from genvsdisc.theory.losses.networks import GMRFLoss
from genvsdisc.theory.losses.problems import Problem
from genvsdisc.theory.numerical import attained_constant, fixed_point_map, minimise, square_boundary
from genvsdisc.theory.theorems import theorem1

Row = dict[str, float | str]

STANDARD_ROWS = 200
STANDARD_RHO = 0.2
# Every step of the search inverts a p by p matrix.
LARGEST_STANDARD_GRAPH = 256
_ITERATES = 6
_RINGS = np.linspace(1, 0, 7)


def _separability(problem: Problem, design: str, n: float, p: int, restricted: bool = True) -> Row:
    loss, truth = problem.loss, problem.truth
    support: Ints = loss.support(truth) if restricted else np.arange(len(truth))
    logistic, affordable = isinstance(loss, LogisticLoss), loss.cost(support) <= COSTLY_BUDGET
    curvature = loss.curvature(truth, support) if affordable else Curvature(nan, nan, nan)
    lemma = loss.lemma1(truth, support) or loss.separability(truth, support)
    assert lemma is not None
    row = gram = nan
    if isinstance(loss, LogisticLoss):
        row = 1 / loss.separability(truth, support, "row").beta
        gram = 1 / loss.separability(truth, support).beta if affordable else nan
    # With no limit on the step, the logistic ratio peaks within a few units; a quadratic loss has none to find.
    attained = attained_constant(loss, truth, support, radius=min(lemma.gamma, 4.0), starts=8 if logistic else 0)
    # As printed, Corollary 3 asks for n ≳ κ² β⁻² log p; Corollary 5 for κ² κ_Σ⁶ d² log p; Corollary 4 for log p.
    factor = {"isotropic": 1.0, "logistic": curvature.kappa / lemma.beta, "gmrf": curvature.kappa / lemma.beta / 1.5}
    return {
        "loss": loss.name,
        "design": design,
        "part": problem.part,
        "steps": "support" if restricted else "all",
        "rows_per_class": n,
        "support_size": len(support),
        "degree": loss.degree(support) if isinstance(loss, GMRFLoss) else nan,
        "kappa": curvature.kappa,
        "psi": curvature.psi if curvature.kappa < inf else nan,
        "alpha": lemma.alpha,
        "gamma": lemma.gamma,
        "lemma_inverse_beta": 1 / lemma.beta,
        "row_inverse_beta": row,
        "gram_inverse_beta": gram,
        "attained_inverse_beta": attained.inverse_beta,
        "attained_is": "lower bound",
        "sample_size_expression": factor.get(loss.name, nan) ** 2 * log(p),
    }


def _own_problems(model: Model, sample: Sample) -> list[Problem]:
    logistic, isotropic = problems.logistic_problem(model, sample), problems.mean_difference_problem(model, sample)
    found: list[Problem | None] = [logistic, isotropic]
    found += [*problems.product_problems(model, sample), *problems.gmrf_problems(model, sample)]
    return [problem for problem in found if problem and np.isfinite(problem.truth).all()]


@lru_cache(maxsize=32)
def _standard_graph(p: int) -> tuple[Row, ...]:
    """Return the rows of a chain network. Flipping edges' signs changes no constant, so p alone decides them."""
    if not 2 <= p <= LARGEST_STANDARD_GRAPH:
        return ()
    precision = np.eye(p) + STANDARD_RHO * (np.eye(p, k=1) + np.eye(p, k=-1))
    problem = Problem(GMRFLoss(np.linalg.inv(precision)), precision.ravel())
    return tuple(_separability(problem, "standard", nan, p, restricted) for restricted in (True, False))


def _standard_rows(p: int, s: int) -> Iterator[Row]:
    if s <= p:
        model = Isotropic(p, s)
        for problem in _own_problems(model, next(draw_samples(model, [STANDARD_ROWS], [0]))):
            yield _separability(problem, "standard", STANDARD_ROWS, p)
    yield from map(dict, _standard_graph(p))


def _fixed_point_rows(problem: Problem, n: float) -> list[Row]:
    """Tabulate the loss's map in two coordinates, the unpenalised ones first, with the rest held at the truth."""
    whole, order = problem.loss, (*problem.loss.unpenalised, *problem.loss.support(problem.truth).tolist())
    pair = np.array(sorted(list(dict.fromkeys(order))[:2]), dtype=np.int64)
    if len(pair) < 2 or whole.name == "isotropic":
        return []
    loss, truth, both = RestrictedLoss(whole, problem.truth, pair), problem.truth[pair], np.arange(2)
    curvature, constants = loss.curvature(truth, both), loss.separability(truth, both)
    if constants is None or not curvature.a1:
        return []
    guarantee = theorem1(curvature, constants, sup_norm(loss.gradient(truth)))
    boundary = square_boundary(guarantee.bound)
    if not all(np.isfinite(loss.value(truth + step)) for step in boundary):
        return []
    try:
        solution = minimise(loss, truth) - truth
    except InputError:
        return []
    iterates = [boundary[:1]]
    while not guarantee.unmet and len(iterates) < _ITERATES:
        iterates.append(fixed_point_map(loss, truth, iterates[-1]))
    # The map folds the square, so the image of its edge does not enclose the image of its inside.
    curves = [("image", ring, fixed_point_map(loss, truth, ring * boundary)) for ring in _RINGS.tolist()]
    curves += [
        ("boundary", 1.0, boundary),
        ("iterate", nan, np.concatenate(iterates)),
        ("solution", nan, solution[None]),
    ]
    shared: Row = {
        "loss": loss.name,
        "part": problem.part,
        "rows_per_class": n,
        "radius": guarantee.bound,
        "premise_met": int(not guarantee.unmet),
    }
    return [
        shared | {"curve": curve, "ring": ring, "point": index, "x": x, "y": y}
        for curve, ring, points in curves
        for index, (x, y) in enumerate(points.tolist())
    ]


def survey(model: Model, sample: Sample) -> dict[str, list[Row]]:
    """Return the rows of separability.csv and fixed_point.csv for one scenario.

    Beside the study's own losses, every loss is measured on a standard design with the scenario's p and s, so that
    one study compares them all: Figure 2's model for the isotropic and logistic losses, and a chain for the GMRF.
    """
    own = _own_problems(model, sample)
    rows = [_separability(problem, "study", sample.n, model.p) for problem in own]
    maps = (_fixed_point_rows(problem, sample.n) for problem in own)
    return {"separability": [*rows, *_standard_rows(model.p, model.s)], "fixed_point": next(filter(None, maps), [])}
