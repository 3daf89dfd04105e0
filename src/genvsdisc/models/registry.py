"""The built-in models."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ModelEntry:
    """``statistics`` is what ``draw: statistics`` carries; ``options`` go to each method that has them."""

    path: str
    statistics: str | None = None
    quadratic: bool = False
    options: dict[str, object] = field(default_factory=dict)


MODELS = {
    "isotropic": ModelEntry("genvsdisc.models.isotropic.Isotropic", "means"),
    "gmrf": ModelEntry(
        "genvsdisc.models.gmrf.GMRF", "scatter", True, {"features": "quadratic", "assume_centered": True}
    ),
    "bernoulli": ModelEntry("genvsdisc.models.product.Bernoulli", "counts"),
    "poisson": ModelEntry("genvsdisc.models.product.Poisson", "means"),
    "correlated": ModelEntry("genvsdisc.models.correlated.Correlated"),
}
