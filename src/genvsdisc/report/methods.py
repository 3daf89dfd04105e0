"""The paragraph on what was done, to paste into a paper, with the works that it cites and the command to rerun it."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from genvsdisc.analysis.results import TableColumns
from genvsdisc.analysis.study import Analysis
from genvsdisc.analysis.verdict.record import BALANCED, MODERATED
from genvsdisc.analysis.verdict.sentences import decision_rule
from genvsdisc.analysis.wording import levels, listed
from genvsdisc.core.provenance import Provenance
from genvsdisc.models.registry import MODELS
from genvsdisc.models.sampling import class_sizes
from genvsdisc.report.glossary import CHANGES, described, sweeps
from genvsdisc.tables.words import counted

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
    "genvsdisc contributors": "The genvsdisc contributors. genvsdisc: generative or discriminative? Computer software.",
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
    "Nigam et al. 2000": "Nigam K, McCallum AK, Thrun S, Mitchell T (2000). Text classification from labeled and "
        "unlabeled documents using EM. Machine Learning 39, 103–134.",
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


def design_settings(analysis: Analysis, defaults: bool = False) -> list[str]:
    """Write each of the model's settings with its values, such as ``s = 4 or 16``."""
    values = {key: analysis.settings[key].dropna().tolist() for key in analysis.keys[1:]}
    values |= {key: [value] for key, value in analysis.results.params.items()}
    if defaults:
        idle = {"prior", "classes", *(["distance"] if {"coefficients", "mean_difference"} & values.keys() else [])}
        values |= {
            key: [x] for key, x in analysis.results.defaults.items() if x is not None and key not in {*values, *idle}
        }
        values = {key: own for key, own in values.items() if key not in CHANGES}
    return [f"{key} = {levels(own)}" for key, own in values.items() if own]


def population(analysis: Analysis) -> str:
    meanings = {model: analysis.results.meanings.get(model, "") for model in analysis.settings["model"].unique()}
    models = [
        meaning[0].lower() + meaning[1:-1] if model in MODELS and meaning else f"classes from the model {model}"
        for model, meaning in meanings.items()
    ]
    models = [re.sub("^(gaussian|ising)", lambda name: name[0].title(), model) for model in models]
    if "df" in (*analysis.keys, *analysis.results.params):
        models = [model.replace("normal classes", "multivariate t classes") for model in models]
    classes = levels(analysis.setting(scenario, "classes", 2) for scenario in analysis.scenarios)
    return "; or ".join(f"{'two' if classes == '2' else classes} {model}" for model in models)


def _all(sizes: list[int]) -> str:
    steps = set(np.diff(sizes).tolist())
    if len(sizes) > 4 and len(steps) == 1:
        return f"{levels(sizes)} in steps of {steps.pop():,}"
    return listed([f"{n:,}" for n in sizes], last="or") if len(sizes) <= 20 else levels(sizes)


def _of_simulation(analysis: Analysis) -> Iterator[str]:
    config, metrics = analysis.config, analysis.metrics
    yield f"We simulated {population(analysis)} ({'; '.join(design_settings(analysis, defaults=True))})."
    if config.get("where"):
        yield f"Only the points with {config['where']} were kept."
    sizes, rows = sorted(metrics["n"].unique().tolist()), "rows per class"
    if analysis.priors != {0.5}:
        prior = min(analysis.priors, key=lambda share: min(share, 1 - share))
        first, second = class_sizes(sizes[0], prior)
        example = f"{first:,} and {second:,} at n = {sizes[0]:,} and prior = {prior:g}"
        rows = f"rows per class on average, shared out by the prior ({example})"
    yield (
        f"Each sample had n = {_all(sizes)} {rows}, and each point was repeated with {analysis.repeats}; all methods "
        "were fitted to the same samples."
    )
    yield from _changes(analysis)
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
        names = dict.fromkeys(str(part.setting.get("table", part.family)) for part in results.parts.values())
        yield f"We analysed {listed(names)}, prepared as each table's own page says."
    options = options if isinstance(options, Mapping) else {}
    columns = results.columns
    unit = columns and (f"rows of one {columns.subjects}" if columns.subjects else "copies of a row" * columns.copies)
    yield (
        f"The samples were divided at random into training and held-out rows in {analysis.repeats}, with "
        f"{_all(sorted(analysis.metrics['n'].unique().tolist()))} training rows"
        f"{f', and all {unit} on the same side' if unit else ''}."
    )
    yield from _preparation(options, columns) if columns else ()
    yield from _changes(analysis)
    yield _estimators(analysis)
    if "across_tables" in results.tables:
        yield (
            "Across the tables, each pair of methods was compared at each size by a paired t test of the tables' "
            "means, in which related tables count once, with Holm's correction over pairs and sizes."
        )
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
            f"scores{f' for a prevalence of {x:g}' if (x := chosen['prevalence']) else ''}. "
            f"{decision_rule(chosen['positive'], chosen['threshold'], verdict['metric'] in BALANCED)}"
        )
    if verdict and verdict["test"]:
        yield "Each final model was scored once on a separate test set."
    if verdict and "features" in results.tables:
        allowances = [f"pairing by {options['paired']}"] if options.get("paired") else []
        allowances += [f"the covariates {listed(options['adjust'])}"] if options.get("adjust") else []
        two = len(verdict["classes"]) == 2
        test = (
            f"the F test of a linear model with {listed(allowances)}" if allowances else "Brown and Forsythe's F test"
        )
        test += ", which for two classes of one size is Welch's t test" * (two and not allowances)
        if MODERATED in verdict["differences"]:
            test += ", with variances moderated by empirical Bayes towards a trend in the mean (Smyth 2004)"
        tests = [f"a numeric one by {test}"] * bool(columns and columns.numeric)
        if columns and columns.categorical:
            each = "the same test" if allowances or columns.subjects else "Fisher's exact test"
            tests.append(f"a categorical one level by level, by {each}, combined by Simes's rule")
        yield (
            f"Each feature was tested alone for a difference between the classes: {'; '.join(tests)}. The false "
            "discovery rate was controlled at 5% (Benjamini and Hochberg 1995)."
        )


def _preparation(options: Mapping[str, Any], columns: TableColumns) -> Iterator[str]:
    if options.get("text"):
        yield f"The documents in {options['text']} became counts of the words that two training documents have."
    steps = {
        "min_count": f"filtered at a count of {options.get('min_count')}",
        "normalize": _NORMALISED.get(options.get("normalize") or ""),
        "log": "log2-transformed",
        "adjust": f"adjusted for {listed(options.get('adjust') or [''])} by regression",
        "top_features": f"cut to the top {options.get('top_features')} by "
        f"{'variance' if options.get('top_features_by') == 'variance' else 'F statistic'}",
        "standardize": "scaled by the mean of their own standard deviation and the median one"
        if columns.moderated_scale
        else "standardised",
    }
    if columns.numeric and (done := [str(words) for key, words in steps.items() if words and options.get(key)]):
        yield f"Numeric features were {listed(done)}, using the training rows only."
    if columns.categorical:
        yield "Categorical features became an indicator for each level, except in naive Bayes."
    if columns.missing:
        filled = ["the training rows' mean for a number"] * bool(columns.numeric)
        filled += ["a level of its own for a category"] * bool(columns.categorical)
        yield (
            f"The table had {counted(columns.missing, 'missing value')}. Naive Bayes leaves such a value out, and the "
            f"other methods take {listed(filled)}."
        )


def _estimators(analysis: Analysis) -> str:
    texts = {label: described(analysis, members) for label, members in sweeps(analysis).items()}
    each = [text if text.lower().startswith(label.lower()) else f"{text} (“{label}”)" for label, text in texts.items()]
    return f"The method{'s were' if len(each) > 1 else ' was'}: {'; '.join(each)}."


def _changes(analysis: Analysis) -> Iterator[str]:
    for name, meaning in CHANGES.items():
        values = analysis.settings[name].tolist() if name in analysis.settings else [analysis.results.params.get(name)]
        if any(values):
            yield f"{meaning.removesuffix('.')} was {levels(values)}."


def software(record: Provenance) -> str:
    versions = record.get("libraries", {}) | {"genvsdisc": record.get("version", "")}
    ours, engine = (f"{name} {versions.get(name.lower(), '')}".strip() for name in ("genvsdisc", "Snakemake"))
    text = f"The analysis used {ours} (genvsdisc contributors), a workflow for {engine} (Mölder et al. 2021)"
    if used := [f"{name} {versions[name.lower()]}" for name in _LIBRARIES if name.lower() in versions]:
        text += f", with {listed(used)}"
    seed = record.get("config", {}).get("seed")
    return f"{text}." if seed is None else f"{text}; the random seed was {seed}."


def predict_command(record: Provenance, project: str) -> str:
    """Write the command for a page's folder, from which the ``project`` lies at this relative path."""
    program, *rest = record.get("program", ["genvsdisc"])
    program = os.path.join(project, program) if os.path.dirname(program) else program
    return shlex.join([program, *rest, "predict", ".", "new_samples.csv", "--out", "predictions.csv"])


def run_command(record: Provenance, *studies: str) -> str:
    """Write the command that runs these studies again, with users' text quoted for a shell."""
    files = record.get("config_files", [])
    words = [*record.get("program", ["genvsdisc"]), "run", *studies, "--cores", "all"]
    words += [] if files == ["config.yaml"] else [word for file in files for word in ("--configfile", file)]
    for key, value in record.get("overrides", {}).items():
        # Whether cells were made again is no part of a result.
        words += [] if key == "recompute" else ["--config", f"{key}={json.dumps(value, ensure_ascii=False)}"]
    return shlex.join(words)
