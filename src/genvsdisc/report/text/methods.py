"""A paragraph on what was done, to paste into a paper."""

from collections.abc import Iterator, Mapping
from typing import Any

from genvsdisc.analysis.results import EstimatorInfo
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.record import BALANCED
from genvsdisc.analysis.verdict.sentences import decision_rule
from genvsdisc.analysis.wording import listed, rounded, written
from genvsdisc.report.text.references import Methods, software, with_references
from genvsdisc.tables.words import counted

_MODELS = {
    "isotropic": "normal classes with independent features, whose means differ in s of the p features",
    "correlated": "normal classes with correlated features, whose best rule uses s of the p features",
    "bernoulli": "classes with p independent binary features, s of which differ",
    "poisson": "classes with p independent Poisson counts, s of which differ",
    "gmrf": "Gaussian networks on p features, which differ in s edges",
    "ising": "Ising networks on p binary features, which differ in s edges",
}
_METHODS = {
    "thresholded_means": "the soft-thresholded difference of class means (Prasad et al. 2017)",
    "shrunken_centroids": "nearest shrunken centroids (Tibshirani et al. 2002)",
    "naive_bayes": "naive Bayes",
    "lda": "linear discriminant analysis",
    "qda": "quadratic discriminant analysis (Friedman 1989)",
    "sparse_lda": "direct sparse discriminant analysis (Mai et al. 2012)",
    "thresholded_precisions": (
        "the thresholded difference of two graphical lassos (Friedman et al. 2008; Prasad et al. 2017)"
    ),
    "fused_precisions": "the fused graphical lasso (Danaher et al. 2014)",
    "dtrace": "the lasso-penalised D-trace loss (Yuan et al. 2017)",
    "pseudolikelihood": "the thresholded difference of node-wise lasso logistic regressions (Ravikumar et al. 2010)",
    "kliep": "sparse density-ratio estimation by KLIEP (Liu et al. 2014)",
}
_NORMALISED = {
    "cpm": "scaled to counts per million",
    "median_ratio": "normalised by the median of ratios (Anders and Huber 2010)",
    "clr": "turned into centred log-ratios",
}


def methods(analysis: Analysis) -> Methods:
    parts = _of_table(analysis) if analysis.is_table else _of_simulation(analysis)
    return with_references(" ".join([*parts, software(analysis.results.provenance)]))


def levels(values: Any) -> str:
    """A setting's values: all of a few, or the range of many numbers."""
    found = list({repr(value): value for value in values}.values())  # a value may be a list
    if not all(isinstance(value, int | float) and not isinstance(value, bool) for value in found):
        return listed(list(map(written, found)), 8, "or")
    texts = [f"{value:,}" if isinstance(value, int) else rounded(value) for value in sorted(found)]
    return listed(texts, 4, "or") if len(texts) <= 4 else f"{texts[0]} to {texts[-1]}"


def repeats(analysis: Analysis) -> str:
    """Such as ``20 seeds``, or ``20 to 160 seeds`` where they differ among the points."""
    counts = analysis.means("error")["fits"]
    most = counted(int(counts.max()), analysis.repeat)
    return most if counts.min() == counts.max() else f"{counts.min():,} to {most}"


def settings(analysis: Analysis) -> list[str]:
    values = {key: analysis.settings[key].dropna().tolist() for key in analysis.keys[1:]}
    values |= {key: [value] for key, value in analysis.results.params.items()}
    return [f"{key} = {levels(own)}" for key, own in values.items() if own]


def population(analysis: Analysis) -> str:
    models = [_MODELS.get(model, f"classes from the model {model}") for model in analysis.settings["model"].unique()]
    classes = levels(analysis.setting(scenario, "classes", 2) for scenario in analysis.scenarios)
    count = {"2": "two", "3": "three", "4": "four"}.get(classes, classes)
    return "; or ".join(f"{count} {model}" for model in models)


def _of_simulation(analysis: Analysis) -> Iterator[str]:
    config, metrics = analysis.config, analysis.metrics
    yield f"We simulated {population(analysis)} ({'; '.join(settings(analysis))})."
    if config.get("where"):
        yield f"Only the points with {config['where']} were kept."
    yield (
        f"Each sample had n = {levels(metrics['n'].unique().tolist())} rows per class, and "
        "each point was repeated with "
        f"{repeats(analysis)}; all methods were fitted to the same samples."
    )
    if config.get("draw") == "statistics":
        yield "Sufficient statistics were drawn in place of rows."
    if shift := config.get("shift"):
        yield f"Test rows came from a population with {listed([f'{k} = {v}' for k, v in shift.items()], 99)}."
    yield _estimators(analysis)
    if "error_se" in metrics and len(sampled := metrics["error_se"].dropna() > 0):
        ways = {(True, True): "on a large test sample", (False, False): "from the model, without a test sample"}
        mixed = "from the model where it has a formula, and otherwise on a large test sample"
        yield f"Each fit's classification error was computed {ways.get((sampled.any(), sampled.all()), mixed)}."
    if len(analysis.labels) > 1 and metrics["seed"].nunique() > 1:
        yield (
            f"Methods were compared in {analysis.name(analysis.metric)} by paired t intervals, corrected for skewness "
            "(Hall 1992) and widened to hold for all pairs and points at once with 95% confidence."
        )
    if (looks := analysis.results.looks) > 1:
        yield f"Seeds were added where the answer was still open, and the intervals allow for up to {looks} looks."
    if analysis.is_about_bounds:
        yield "Each fit was checked against the error bounds of Prasad et al. 2017, where their premises held."


def _of_table(analysis: Analysis) -> Iterator[str]:
    results, options = analysis.results, analysis.config.get("table", {})
    if verdict := results.verdict:
        classes = listed([f"{count:,} {name}" for name, count in verdict["classes"].items()], 12)
        yield (
            f"We analysed {counted(verdict['samples'], 'sample')} ({classes}) with "
            f"{counted(verdict['features'], 'feature')}."
        )
    else:
        yield f"We analysed the tables {listed(list(results.parts), 99)}, each prepared as its own page says."
    options = options if isinstance(options, Mapping) else {}
    subject = None if options.get("group") == "none" else options.get("group") or options.get("paired")
    yield (
        f"The samples were divided at random into training and held-out rows in {repeats(analysis)}, with "
        f"{levels(analysis.metrics['n'].unique().tolist())} training rows"
        f"{f' and all rows of one {subject} on the same side' if subject else ''}."
    )
    yield from _preparation(options)
    yield _estimators(analysis)
    yield (
        f"The best generative and the best discriminative method were compared in {analysis.name(analysis.metric)} on "
        "the held-out rows at the largest training size, at the 5% level, allowing for the choice of the best. "
        "Standard errors allow for the overlap of the splits: the variance is the smaller of the corrected resampled "
        "estimate (Nadeau and Bengio 2003) and a bound for U-statistics."
    )
    if verdict and (chosen := verdict["recommended"]):
        yield (
            f"The final model was {chosen['estimator']}, which had the lowest log-loss among the methods within one "
            "standard error of the best. It was fitted to all samples, and calibrated by Platt scaling of its held-out "
            f"scores. {decision_rule(chosen['positive'], chosen['threshold'], verdict['metric'] in BALANCED)}"
        )
    if verdict and verdict.get("test"):
        yield "Each final model was scored once on a separate test set."
    if verdict and "features" in results.tables:
        allowances = [f"pairing by {options['paired']}"] if options.get("paired") else []
        allowances += [f"the covariates {listed(options['adjust'], 99)}"] if options.get("adjust") else []
        yield (
            "Each feature was tested alone for a difference between the classes, by a t or F test"
            f"{f' allowing for {listed(allowances)}' if allowances else ' (Fisher’s exact test for categories)'}, with "
            "control of the false discovery rate (Benjamini and Hochberg 1995)."
        )
        if any("variance is averaged" in note for note in verdict["differences"]):
            yield "The variances were moderated by empirical Bayes (Smyth 2004)."


def _preparation(options: Mapping[str, Any]) -> Iterator[str]:
    if options.get("text"):
        yield f"The documents in {options['text']} were turned into word counts."
    steps = {
        "min_count": f"filtered at a count of {options.get('min_count')}",
        "normalize": _NORMALISED.get(options.get("normalize") or ""),
        "log": "log2-transformed",
        "adjust": f"adjusted for {listed(options.get('adjust') or [''], 99)} by regression",
        "top_features": f"cut to the top {options.get('top_features')} by "
        f"{'variance' if options.get('top_features_by') == 'variance' else 'F statistic'}",
        "standardize": "scaled",
    }
    if done := [str(words) for key, words in steps.items() if options.get(key)]:
        yield f"Numeric features were {listed(done, 99)}, using the training rows only."


def _estimators(analysis: Analysis) -> str:
    """The members of a sweep are described once."""
    sweeps: dict[str, list[EstimatorInfo]] = {}
    for info in analysis.results.estimators:
        sweeps.setdefault(info.key or info.label, []).append(info)
    each = []
    for label, (info, *others) in sweeps.items():
        swept = [
            f"{name.removeprefix('swept_')} = {levels(own.swept[name] for own in (info, *others))}"
            for name in info.swept
        ]
        words = [_method(analysis, info), *swept, *([] if "swept_penalty" in info.swept else _tuning(info))]
        text = ", ".join(words)
        each.append(text if text.lower().startswith(label.lower()) else f"{text} (“{label}”)")
    return f"The method{'s were' if len(each) > 1 else ' was'}: {'; '.join(each)}."


def _method(analysis: Analysis, info: EstimatorInfo) -> str:
    plain = info.penalty == 0 and "swept_penalty" not in info.swept
    if info.method == "logistic":
        mix = -1 if "l1_ratio" in info.swept else info.options.get("l1_ratio", 1)
        kinds = {1: "lasso logistic regression{} (Tibshirani 1996)", 0: "ridge logistic regression{}"}
        kind = (
            "logistic regression{}"
            if plain
            else kinds.get(mix, "elastic-net logistic regression{} (Zou and Hastie 2005)")
        )
        terms = {"quadratic": " on the products of the features", "polynomial": " on the features and their products"}
        return kind.format(terms.get(info.options.get("features", ""), ""))
    if family := analysis.family(info):
        return f"naive Bayes with {family} features"
    if info.method == "thresholded_means" and plain:
        return "the difference of class means"
    if info.method == "thresholded_precisions" and plain and info.options.get("class_penalty") == 0:
        return "the difference of the inverse sample covariances"
    return _METHODS.get(info.method, f"the method {info.method}")


def _tuning(info: EstimatorInfo) -> list[str]:
    value = next(iter(info.penalty.values())) if isinstance(info.penalty, dict) else info.penalty
    shrinks = info.method in ("lda", "qda")
    noun = "shrinkage" if shrinks else "threshold" if info.method.startswith(("thresholded", "shrunken")) else "penalty"
    if info.method == "naive_bayes" or not value:
        return [f"with smoothing {written(value)}"] if value and value != 1 else []
    how = {
        "cv": f"chosen by {value.get('folds', 5) if isinstance(value, dict) else 5}-fold cross-validation",
        "plugin": "by formula (Ledoit and Wolf 2004)" if shrinks else "set from the noise level",
        "oracle": "chosen with knowledge of the truth",
        "rate": f"{'' if value == 1 else written(value)}√(log p / n)",
        "per_row": f"{written(value)} over the number of rows",
    }
    return [f"with {noun} {how.get(info.form, written(value))}"]
