"""The paragraph on what was done, to paste into a paper, with the works that it cites and the command to rerun it."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from genvsdisc.analysis.estimator_info import EstimatorInfo
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.record import BALANCED, MODERATED
from genvsdisc.analysis.verdict.sentences import decision_rule
from genvsdisc.analysis.wording import levels, listed, written
from genvsdisc.core.provenance import Provenance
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
_JRSS = "Journal of the Royal Statistical Society, Series B"

# By the words that cite them.
# fmt: off
REFERENCES = {
    "Anders and Huber 2010": "Anders S, Huber W (2010). Differential expression analysis for sequence count data. "
        "Genome Biology 11, R106.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a practical "
        f"and powerful approach to multiple testing. {_JRSS} 57, 289–300.",
    "Danaher et al. 2014": "Danaher P, Wang P, Witten DM (2014). The joint graphical lasso for inverse covariance "
        f"estimation across multiple classes. {_JRSS} 76, 373–397.",
    "Friedman 1989": "Friedman JH (1989). Regularized discriminant analysis. Journal of the American Statistical "
        "Association 84, 165–175.",
    "Friedman et al. 2008": "Friedman J, Hastie T, Tibshirani R (2008). Sparse inverse covariance estimation with the "
        "graphical lasso. Biostatistics 9, 432–441.",
    "Hall 1992": f"Hall P (1992). On the removal of skewness by transformation. {_JRSS} 54, 221–228.",
    "Ledoit and Wolf 2004": "Ledoit O, Wolf M (2004). A well-conditioned estimator for large-dimensional covariance "
        "matrices. Journal of Multivariate Analysis 88, 365–411.",
    "Liu et al. 2014": "Liu S, Quinn JA, Gutmann MU, Suzuki T, Sugiyama M (2014). Direct learning of sparse changes in "
        "Markov networks by density ratio estimation. Neural Computation 26, 1169–1197.",
    "Mai et al. 2012": "Mai Q, Zou H, Yuan M (2012). A direct approach to sparse discriminant analysis in ultra-high "
        "dimensions. Biometrika 99, 29–42.",
    "Mölder et al. 2021": "Mölder F, Jablonski KP, Letcher B, et al. (2021). Sustainable data analysis with Snakemake. "
        "F1000Research 10, 33.",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y (2003). Inference for the generalization error. Machine Learning 52, "
        "239–281.",
    "Prasad et al. 2017": "Prasad A, Niculescu-Mizil A, Ravikumar P (2017). On separability of loss functions, and "
        "revisiting discriminative vs generative models. Advances in Neural Information Processing Systems 30.",
    "Ravikumar et al. 2010": "Ravikumar P, Wainwright MJ, Lafferty JD (2010). High-dimensional Ising model selection "
        "using ℓ1-regularized logistic regression. Annals of Statistics 38, 1287–1319.",
    "Smyth 2004": "Smyth GK (2004). Linear models and empirical Bayes methods for assessing differential expression in "
        "microarray experiments. Statistical Applications in Genetics and Molecular Biology 3, Article 3.",
    "Tibshirani 1996": f"Tibshirani R (1996). Regression shrinkage and selection via the lasso. {_JRSS} 58, 267–288.",
    "Tibshirani et al. 2002": "Tibshirani R, Hastie T, Narasimhan B, Chu G (2002). Diagnosis of multiple cancer types "
        "by shrunken centroids of gene expression. Proceedings of the National Academy of Sciences 99, 6567–6572.",
    "Yuan et al. 2017": "Yuan H, Xi R, Chen C, Deng M (2017). Differential network analysis via lasso penalized "
        "D-trace loss. Biometrika 104, 755–770.",
    "Zou and Hastie 2005": "Zou H, Hastie T (2005). Regularization and variable selection via the elastic net. "
        f"{_JRSS} 67, 301–320.",
}
# fmt: on
_LIBRARIES = ("Python", "NumPy", "SciPy", "Numba", "scikit-learn")


def methods(analysis: Analysis) -> str:
    """Write the paragraph of one study."""
    parts = _of_table(analysis) if analysis.is_table else _of_simulation(analysis)
    return " ".join([*parts, software(analysis.results.provenance)])


def design_settings(analysis: Analysis) -> list[str]:
    """Write each of the model's settings with its values, such as ``s = 4 or 16``."""
    values = {key: analysis.settings[key].dropna().tolist() for key in analysis.keys[1:]}
    values |= {key: [value] for key, value in analysis.results.params.items()}
    return [f"{key} = {levels(own)}" for key, own in values.items() if own]


def population(analysis: Analysis) -> str:
    models = [_MODELS.get(model, f"classes from the model {model}") for model in analysis.settings["model"].unique()]
    classes = levels(analysis.setting(scenario, "classes", 2) for scenario in analysis.scenarios)
    return "; or ".join(f"{'two' if classes == '2' else classes} {model}" for model in models)


def _of_simulation(analysis: Analysis) -> Iterator[str]:
    config, metrics = analysis.config, analysis.metrics
    yield f"We simulated {population(analysis)} ({'; '.join(design_settings(analysis))})."
    if config.get("where"):
        yield f"Only the points with {config['where']} were kept."
    yield (
        f"Each sample had n = {levels(metrics['n'].unique().tolist())} rows per class, and "
        "each point was repeated with "
        f"{analysis.repeats}; all methods were fitted to the same samples."
    )
    if config.get("draw") == "statistics":
        yield "Sufficient statistics were drawn in place of rows."
    if shift := config.get("shift"):
        yield f"Test rows came from a population with {listed([f'{k} = {v}' for k, v in shift.items()])}."
    yield _estimators(analysis)
    if "error_se" in metrics and len(sampled := metrics["error_se"].dropna() > 0):
        ways = {False: "exactly from the model", True: "on a large test sample"}
        yield f"Each fit's error was computed {listed(map(ways.__getitem__, sorted(set(sampled))), last='or')}."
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
        yield f"We analysed the tables {listed(list(results.parts))}, each prepared as its own page says."
    options = options if isinstance(options, Mapping) else {}
    subject = None if options.get("group") == "none" else options.get("group") or options.get("paired")
    yield (
        f"The samples were divided at random into training and held-out rows in {analysis.repeats}, with "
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
    if verdict and verdict["test"]:
        yield "Each final model was scored once on a separate test set."
    if verdict and "features" in results.tables:
        allowances = [f"pairing by {options['paired']}"] if options.get("paired") else []
        allowances += [f"the covariates {listed(options['adjust'])}"] if options.get("adjust") else []
        yield (
            "Each feature was tested alone for a difference between the classes, by a t or F test"
            f"{f' allowing for {listed(allowances)}' if allowances else ' (Fisher’s exact test for categories)'}, with "
            "control of the false discovery rate (Benjamini and Hochberg 1995)."
        )
        if MODERATED in verdict["differences"]:
            yield "The variances were moderated by empirical Bayes (Smyth 2004)."


def _preparation(options: Mapping[str, Any]) -> Iterator[str]:
    if options.get("text"):
        yield f"The documents in {options['text']} were turned into word counts."
    steps = {
        "min_count": f"filtered at a count of {options.get('min_count')}",
        "normalize": _NORMALISED.get(options.get("normalize") or ""),
        "log": "log2-transformed",
        "adjust": f"adjusted for {listed(options.get('adjust') or [''])} by regression",
        "top_features": f"cut to the top {options.get('top_features')} by "
        f"{'variance' if options.get('top_features_by') == 'variance' else 'F statistic'}",
        "standardize": "scaled",
    }
    if done := [str(words) for key, words in steps.items() if options.get(key)]:
        yield f"Numeric features were {listed(done)}, using the training rows only."


def _estimators(analysis: Analysis) -> str:
    """Describe the estimators, and the members of a sweep only once."""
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
    if info.method == "naive_bayes":
        return f"naive Bayes with {analysis.family(info)} features"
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


def software(record: Provenance) -> str:
    versions = record.get("libraries", {}) | {"genvsdisc": record.get("version", "")}
    ours, engine = (f"{name} {versions.get(name.lower(), '')}".strip() for name in ("genvsdisc", "Snakemake"))
    text = f"The analysis used {ours}, a workflow for {engine} (Mölder et al. 2021)"
    if used := [f"{name} {versions[name.lower()]}" for name in _LIBRARIES if name.lower() in versions]:
        text += f", with {listed(used)}"
    seed = record.get("config", {}).get("seed")
    return f"{text}." if seed is None else f"{text}; the random seed was {seed}."


def run_command(record: Provenance, *studies: str) -> str:
    """Write the command that runs these studies again, with users' text quoted for a shell."""
    files = record.get("config_files", [])
    words = ["genvsdisc", "run", *studies, "--cores", "all"]
    words += [] if files == ["config.yaml"] else [word for file in files for word in ("--configfile", file)]
    for key, value in record.get("overrides", {}).items():
        # Whether cells were made again is no part of a result.
        words += [] if key == "recompute" else ["--config", f"{key}={json.dumps(value, ensure_ascii=False)}"]
    return shlex.join(words)
