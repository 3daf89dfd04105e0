"""Losses, separability constants, premises and bounds."""

from typing import TYPE_CHECKING

from genvsdisc.core.lazy import export_lazily

if TYPE_CHECKING:
    from genvsdisc.theory.checks import (
        Check,
        check_estimate,
        check_excess_risk,
        check_thresholding,
        excess_risk_constant,
        unique_on_support,
    )
    from genvsdisc.theory.losses.exponential_family import (
        BernoulliLoss,
        ExponentialFamilyLoss,
        IsotropicLoss,
        PoissonLoss,
    )
    from genvsdisc.theory.losses.logistic import LogisticLoss, QuadraticLogisticLoss
    from genvsdisc.theory.losses.loss import Curvature, Loss, RestrictedLoss, Separability
    from genvsdisc.theory.losses.networks import DTraceLoss, GMRFLoss
    from genvsdisc.theory.numerical import attained_constant, fixed_point_map, minimise
    from genvsdisc.theory.rates import corollaries
    from genvsdisc.theory.statements import STATEMENTS, check_fit
    from genvsdisc.theory.theorems import (
        cap,
        certificate,
        smallest_certified_penalty,
        theorem1,
        theorem2,
        theorem2_repaired,
    )

__all__ = [
    "STATEMENTS",
    "BernoulliLoss",
    "Check",
    "Curvature",
    "DTraceLoss",
    "ExponentialFamilyLoss",
    "GMRFLoss",
    "IsotropicLoss",
    "LogisticLoss",
    "Loss",
    "PoissonLoss",
    "QuadraticLogisticLoss",
    "RestrictedLoss",
    "Separability",
    "attained_constant",
    "cap",
    "certificate",
    "check_estimate",
    "check_excess_risk",
    "check_fit",
    "check_thresholding",
    "corollaries",
    "excess_risk_constant",
    "fixed_point_map",
    "minimise",
    "smallest_certified_penalty",
    "theorem1",
    "theorem2",
    "theorem2_repaired",
    "unique_on_support",
]
__getattr__ = export_lazily(__name__, __file__)
