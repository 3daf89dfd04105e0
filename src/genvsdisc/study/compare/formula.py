"""model.csv: a final model's log-odds as a polynomial in the table's own units."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from genvsdisc.core.arrays import Floats
from genvsdisc.methods.naive_bayes import NaiveBayesRule, PresenceRule
from genvsdisc.methods.refit import RescaledRule
from genvsdisc.rules import ClassQuadraticRule, LinearRule, QuadraticRule, Rule
from genvsdisc.study.compare.final_fits import FinalModel

INTERCEPT = "(intercept)"
# A factor is a column and one of its levels, or None for its value. A term is a product of up to two factors.
Factor = tuple[int, int | None]
Terms = Iterator[tuple[tuple[Factor, ...], Floats]]
_NORMALISED = {
    "cpm": "scale each row to counts per million",
    "median_ratio": "divide each row by its median-of-ratios size factor",
}


def model_table(model: FinalModel) -> pd.DataFrame:
    """Return the positive class's log-odds; beyond two classes, each class's log-probability up to a constant.

    ``fill`` is a feature's mean. Where the features must be prepared by more than a polynomial, a column ``first``
    says how.
    """
    template, point, calibration, fit = model.about.template, model.point, model.calibration, model.fit
    assert point is not None and calibration is not None
    totals: dict[tuple[Factor, ...], Floats] = defaultdict(lambda: np.zeros(len(point.shares)))
    totals[()] += calibration.intercepts + point.shift
    for factors, weights in _of_rule(fit.rule):
        scores = np.array([0, weights]) if np.ndim(weights) == 0 else weights
        if scores.any():
            for term, multiple in _in_own_units(factors, model):
                totals[term] += calibration.slope * multiple * (scores - scores.mean())
    terms = sorted(totals, key=lambda term: (len(term), [(j, -2 if level is None else level) for j, level in term]))
    coefficients, classes = np.array([totals[term] for term in terms]).T, template.class_names
    if len(classes) == 2:
        coefficients, classes = (
            coefficients[[point.positive]] - coefficients[1 - point.positive],
            [classes[point.positive]],
        )
    means = dict(zip(fit.correction.kept.tolist(), model.about.extent.centre, strict=True))
    rows = pd.DataFrame(
        {
            "class": np.repeat(classes, len(terms)),
            "term": ["*".join(_name(factor, model) for factor in term) or INTERCEPT for term in terms] * len(classes),
            "coefficient": coefficients.ravel(),
            "fill": [means[t[0][0]] if len(t) == 1 and t[0][1] is None else np.nan for t in terms] * len(classes),
        }
    )
    rows = rows[(rows["coefficient"] != 0) | (rows["term"] == INTERCEPT)].reset_index(drop=True)
    return rows.assign(first=steps) if (steps := ", then ".join(_first_steps(model))) else rows


def _of_rule(rule: Rule) -> Terms:
    """Yield a rule's terms in the columns that it sees. A weight is a number, or beyond two classes an array."""
    if isinstance(rule, PresenceRule):
        yield from _of_rule(rule.rule)
    elif isinstance(rule, RescaledRule):
        yield (), np.asarray(rule.intercept)
        yield from ((factors, rule.slope * weights) for factors, weights in _of_rule(rule.rule))
    elif isinstance(rule, ClassQuadraticRule):
        for parts in zip(*map(_of_rule, rule.by_class()), strict=True):
            yield parts[0][0], np.array([weights for _, weights in parts])
    elif isinstance(rule, NaiveBayesRule):
        centre, slope, curvature = rule.numeric.centre, rule.numeric.slope, rule.numeric.curvature
        yield (), rule.log_priors + rule.numeric.constant.sum(axis=1) - slope @ centre + curvature @ centre**2
        yield from ((((j, None),), weights) for j, weights in enumerate((slope - 2 * centre * curvature).T))
        yield from ((((j, None),) * 2, weights) for j, weights in enumerate(curvature.T))
        yield from ((((j, k),), weights) for j, table in rule.levels.items() for k, weights in enumerate(table.T))
    else:
        assert isinstance(rule, LinearRule | QuadraticRule)
        yield (), np.asarray(rule.intercept)
        slopes = (
            np.zeros(len(rule.matrix)) if isinstance(rule, QuadraticRule) and rule.weights is None else rule.weights
        )
        yield from ((((j, None),), weights) for j, weights in enumerate(np.asarray(slopes)))
        if isinstance(rule, QuadraticRule):
            yield from ((((j, None), (k, None)), np.asarray(-own / 2)) for (j, k), own in np.ndenumerate(rule.matrix))


def _in_own_units(factors: tuple[Factor, ...], model: FinalModel) -> Terms:
    """Multiply a term out, with each column written as (feature − centre) · gain, or as a level's indicator."""
    if not factors:
        yield (), np.asarray(1.0)
        return
    (column, level), coding = factors[0], model.fit.coding
    feature = int(model.fit.correction.kept[coding.source[column]])
    if coding.indicators[column]:
        level = int(coding.level[column])
    for term, multiple in _in_own_units(factors[1:], model):
        if level is None:
            yield term, -coding.centre[column] * coding.gain[column] * multiple
        if level is None or not any(j == feature for j, _ in term):
            yield tuple(sorted([*term, (feature, level)], key=lambda own: own[0])), coding.gain[column] * multiple
        elif (feature, level) in term:
            yield term, multiple


def _name(factor: Factor, model: FinalModel) -> str:
    (feature, level), template = factor, model.about.template
    name = template.feature_names[feature]
    return name if level is None else f"{name}={template.levels[feature][level] if level >= 0 else '(missing)'}"


def _first_steps(model: FinalModel) -> Iterator[str]:
    design, correction = model.about.template.design, model.fit.correction
    if design.text:
        yield f"count the words of {design.text}"
    if design.normalize in _NORMALISED:
        yield _NORMALISED[design.normalize]
    if design.log_offset is not None:
        yield f"replace each numeric feature x by log2(x{f' + {design.log_offset:g}' if design.log_offset else ''})"
    if correction.centred:
        yield "subtract each row's mean"
    if correction.trend is not None:
        yield "remove the training rows' trend with sequencing depth"
    if correction.adjustment is not None:
        yield f"regress out {', '.join(design.covariates)} with the training rows' slopes"
    if isinstance(model.fit.rule, PresenceRule):
        yield "replace each count by 1 if it is above zero"
