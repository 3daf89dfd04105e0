"""The built-in models by name, and what planning and the report know of a model without building it."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

from genvsdisc.core.lazy import load

# By import path, so that none enters another's cache key.
MODELS = {
    "isotropic": "genvsdisc.models.isotropic.Isotropic",
    "gmrf": "genvsdisc.models.gmrf.GMRF",
    "ising": "genvsdisc.models.ising.Ising",
    "bernoulli": "genvsdisc.models.product.Bernoulli",
    "poisson": "genvsdisc.models.product.Poisson",
    "correlated": "genvsdisc.models.correlated.Correlated",
}
Theory = Literal["means", "networks", "independent", "misspecified"]


@dataclass(frozen=True)
class ModelTraits:
    """The attributes of these names on a subclass of ``Model``, which says what each means."""

    family: str = "gaussian"
    statistics: str | None = None
    quadratic: bool = False
    implied_options: dict[str, Any] = field(default_factory=dict)
    holds_matrices: bool = False
    theory: Theory | None = None


def traits_of(model: str | type) -> ModelTraits:
    """Return the traits of a class, or of a built-in model by its name. Another name has the defaults."""
    if isinstance(model, str):
        return traits_of(load(MODELS[model])) if model in MODELS else ModelTraits()
    from genvsdisc.models.model import not_inherited

    lost = not_inherited(model) or ()
    # A subclass may make one a property, or use its name for something else. It then declares nothing.
    declared = {trait.name: getattr(model, trait.name) for trait in fields(ModelTraits) if trait.name not in lost}
    plain: dict[str, Any] = {name: value for name, value in declared.items() if isinstance(value, str | bool | dict)}
    return ModelTraits(**plain)
