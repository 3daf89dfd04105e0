"""The works and the software that a methods paragraph cites."""

from typing import NamedTuple

from genvsdisc.analysis.wording import listed
from genvsdisc.core.provenance import Provenance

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


class Methods(NamedTuple):
    text: str
    references: list[str]


def with_references(text: str) -> Methods:
    return Methods(text, [reference for words, reference in REFERENCES.items() if words in text])


def software(record: Provenance) -> str:
    versions = record.get("libraries", {}) | {"genvsdisc": record.get("version", "")}
    ours, engine = (f"{name} {versions.get(name.lower(), '')}".strip() for name in ("genvsdisc", "Snakemake"))
    text = f"The analysis used {ours}, a workflow for {engine} (Mölder et al. 2021)"
    if used := [f"{name} {versions[name.lower()]}" for name in _LIBRARIES if name.lower() in versions]:
        text += f", with {listed(used, len(used))}"
    seed = record.get("config", {}).get("seed")
    return f"{text}." if seed is None else f"{text}; the random seed was {seed}."
