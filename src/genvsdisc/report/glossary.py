"""The meanings of the models, settings and estimators that a page names, taken from where each is declared."""

import inspect
import re
from collections.abc import Iterable
from typing import Any

from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.wording import capitalised, levels, written
from genvsdisc.methods.registry import METHODS

CHANGES = {
    "corrupt_flip": "The share of training rows whose label is changed to another class.",
    "corrupt_outliers": "The share of training rows whose features are replaced by noise with ten times their spread.",
    "unlabelled": "The number of further training rows that come without a class.",
}
# An entry of a docstring's Parameters: its names, the rest of its line, and any indented lines.
_ENTRY = re.compile(r"^(\w+(?:, \w+)*) : (.*)((?:\n +\S.*)*)", re.MULTILINE)


def documented(objects: Iterable[Any]) -> dict[str, str]:
    """Return the meaning of each parameter in these objects' docstrings. The first object that has one decides."""
    found: dict[str, str] = {}
    for own in objects:
        section = inspect.cleandoc(own.__doc__ or "").partition("Parameters\n----------\n")[2].partition("\n\n")[0]
        for names, first, rest in _ENTRY.findall(section):
            # NumPy's style has only a type on the first line.
            text = rest if rest and re.fullmatch(r"\w+( or \w+)*", first) else first + rest
            for name in names.split(", "):
                found.setdefault(name, capitalised(" ".join(text.replace("``", "").split())))
    return found


def terms(analysis: Analysis) -> dict[str, str]:
    """Return the study's own terms: its estimators with their options, its models, and their settings."""
    results, found = analysis.results, {}
    for label, members in sweeps(analysis).items():
        info, method = members[0], METHODS.get(members[0].method)
        approach = f" ({info.approach})" if info.approach else ""
        found[label] = f"{capitalised(described(analysis, members))}{approach}. {method.meaning if method else ''}"
        meanings = documented([method.function] if method else [])
        found |= {name: meanings[name] for name in _options(members) if name in meanings}
    named = [*analysis.settings["model"].unique(), *results.swept, *results.params]
    meanings = CHANGES | results.meanings
    meanings |= {f"shift_{name}": f"The test rows' {name}. {text}" for name, text in results.meanings.items()}
    return {name: meanings[name] for name in named if name in meanings} | found


def sweeps(analysis: Analysis) -> dict[str, list[EstimatorInfo]]:
    found: dict[str, list[EstimatorInfo]] = {}
    for info in analysis.results.estimators:
        found.setdefault(info.key or info.label, []).append(info)
    return found


def described(analysis: Analysis, members: list[EstimatorInfo]) -> str:
    """Describe an estimator, or the members of a sweep, well enough to fit it again."""
    info = members[0]
    if "swept_penalty" in info.swept:
        tuning = [f"penalty = {levels(own.swept['swept_penalty'] for own in members)}"]
    else:
        tuning = _tuning(info)
    options = [f"{name} = {levels(values)}" for name, values in _options(members).items()]
    return ", ".join([_method(analysis, info), *tuning, *options])


def _options(members: list[EstimatorInfo]) -> dict[str, list[Any]]:
    """Return the values of the options that the method's name does not tell."""
    swept = {name.removeprefix("swept_") for name in members[0].swept} - {"penalty"}
    told = {"features", "families", "semi_supervised"} if members[0].method in METHODS else set()
    told |= {"l1_ratio"} if members[0].method == "logistic" and members[0].options.get("l1_ratio") == 0 else set()
    names = sorted({name for own in members for name in own.options} - told | swept)
    defaults = method.defaults if (method := METHODS.get(members[0].method)) else {}
    return {name: [(defaults | own.options).get(name) for own in members] for name in names}


def _method(analysis: Analysis, info: EstimatorInfo) -> str:
    plain = info.penalty == 0 and "swept_penalty" not in info.swept
    em = ", which learns from the unlabelled rows by EM (Nigam et al. 2000)" * (
        info.options.get("semi_supervised") is True
    )
    if (method := METHODS.get(info.method)) is None:
        return info.method if info.method.startswith("the command") else f"the method {info.method}"
    if info.method == "logistic":
        mix = -1 if "l1_ratio" in info.swept else info.options.get("l1_ratio", 1)
        kinds = {1: "lasso logistic regression{} (Tibshirani 1996)", 0: "ridge logistic regression{}"}
        kind = kinds.get(mix, "elastic-net logistic regression{} (Zou and Hastie 2005)")
        terms = {"quadratic": " on the products of the features", "polynomial": " on the features and their products"}
        return ("unpenalised logistic regression{}" if plain else kind).format(
            terms.get(info.options.get("features", ""), "")
        )
    if info.method == "naive_bayes":
        return f"naive Bayes with {analysis.family(info)} features{em}"
    if info.method == "thresholded_means" and plain:
        return "the difference of class means"
    if info.method == "thresholded_precisions" and plain and info.options.get("class_penalty") == 0:
        return "the difference of the inverse sample covariances"
    return method.label + (f" ({method.citation})" if method.citation else "") + em


def _tuning(info: EstimatorInfo) -> list[str]:
    value = next(iter(info.penalty.values())) if isinstance(info.penalty, dict) else info.penalty
    shrinks = info.method in ("lda", "qda")
    noun = "shrinkage" if shrinks else "threshold" if info.method.startswith(("thresholded", "shrunken")) else "penalty"
    if info.method == "naive_bayes" or not value:
        return [f"with a pseudo-count of {written(value)}"] if value else []
    how = {
        "cv": f"chosen by {value.get('folds', 5) if isinstance(value, dict) else 5}-fold cross-validation",
        "plugin": "by formula (Ledoit and Wolf 2004)" if shrinks else "set from the noise level",
        "oracle": "chosen with knowledge of the truth",
        "rate": f"{'' if value == 1 else written(value)}√(log p / n)",
        "per_row": f"{written(value)} over the number of rows",
    }
    return [f"with {noun} {how.get(info.form, written(value))}"]
