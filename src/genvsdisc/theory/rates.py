"""The rates that the paper predicts. It leaves their constants open, so they are measured and never assumed."""

from collections.abc import Mapping
from dataclasses import dataclass

from genvsdisc.models.registry import ModelTraits, traits_of

_LOGISTIC = "κ² s² γₙ² νₙ⁴ log p"
_ISOTROPIC = "log p"
_GMRF = "κ² κ_Σ⁶ d² log p"


@dataclass(frozen=True)
class Corollary:
    """Once n is a large enough multiple of ``sample_size``, ``metric`` is at most some multiple of ``rate``.

    Attributes
    ----------
    sample_size : the expression as printed, without its constant.
    metric : a column of metrics.csv.
    exponent : the predicted power of n.
    """

    statement: str
    sample_size: str
    metric: str
    exponent: float = -0.5

    @property
    def rate(self) -> str:
        return "√(s log p / n)" if self.metric == "l2_error" else "√(log p / n)"


def corollaries(
    model_name: str | ModelTraits,
    method: str,
    form: str,
    penalty: object = None,
    options: Mapping[str, object] | None = None,
) -> list[Corollary]:
    """Return the results that speak of this method and form of penalty, on a model with this name or these traits.

    They need a penalty of order √(log p / n). Corollaries 4 and 5 are about the difference before thresholding, so
    they also cover a ``penalty`` of 0; such a threshold keeps their ℓ∞ rate, by Lemma 4. None covers an elastic
    net, nor networks fitted with a fixed class penalty, whose bias never shrinks.

    Parameters
    ----------
    model_name : str or ModelTraits
        A built-in model's name, or a model's traits.
    method : str
        The name of a built-in method.
    form : str
        The form of the penalty, such as ``rate`` or ``cv``.
    penalty : object
        The penalty as a config writes it.
    options : dict or None
        The method's options.

    Returns
    -------
    list of Corollary
        Each with its ``statement``, ``metric``, ``rate``, ``exponent`` and ``sample_size``.

    Examples
    --------
    >>> [result.exponent for result in corollaries("isotropic", "logistic", "rate")]
    [-0.5, -0.5]
    """
    options = options or {}
    class_penalty = options.get("class_penalty", 0)
    if options.get("l1_ratio", 1) != 1 or (isinstance(class_penalty, int | float) and class_penalty > 0):
        return []
    theory = (traits_of(model_name) if isinstance(model_name, str) else model_name).theory
    scaled = form in ("rate", "plugin")
    if method == "logistic" and scaled and theory is not None:
        return [Corollary("corollary3", _LOGISTIC, "linf_error"), Corollary("corollary3", _LOGISTIC, "l2_error")]
    if (theory, method) == ("means", "thresholded_means"):
        results = [Corollary("corollary4", _ISOTROPIC, "linf_error"), Corollary("lemma5", _ISOTROPIC, "l2_error")]
    elif (theory, method) == ("networks", "thresholded_precisions"):
        results = [Corollary("corollary5", _GMRF, "linf_error"), Corollary("lemma6", _GMRF, "l2_error")]
    else:
        return []
    if scaled:
        return results
    return results[:1] if form == "number" and penalty == 0 else []
