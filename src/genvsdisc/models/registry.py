"""The built-in models, by import path, so that none enters another's cache key."""

MODELS = {
    "isotropic": "genvsdisc.models.isotropic.Isotropic",
    "gmrf": "genvsdisc.models.gmrf.GMRF",
    "ising": "genvsdisc.models.ising.Ising",
    "bernoulli": "genvsdisc.models.product.Bernoulli",
    "poisson": "genvsdisc.models.product.Poisson",
    "correlated": "genvsdisc.models.correlated.Correlated",
}
