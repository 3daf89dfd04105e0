"""Losses, separability constants, premises and bounds."""

from typing import TYPE_CHECKING

from genvsdisc.core.lazy import export_lazily

if TYPE_CHECKING:
    from genvsdisc.theory.checks import (
        Check as Check,
        check_estimate as check_estimate,
        check_excess_risk as check_excess_risk,
        check_thresholding as check_thresholding,
        excess_risk_constant as excess_risk_constant,
        unique_on_support as unique_on_support,
    )
    from genvsdisc.theory.losses.exponential_family import (
        BernoulliLoss as BernoulliLoss,
        ExponentialFamilyLoss as ExponentialFamilyLoss,
        IsotropicLoss as IsotropicLoss,
        PoissonLoss as PoissonLoss,
    )
    from genvsdisc.theory.losses.logistic import (
        LogisticLoss as LogisticLoss,
        QuadraticLogisticLoss as QuadraticLogisticLoss,
    )
    from genvsdisc.theory.losses.loss import (
        Curvature as Curvature,
        Loss as Loss,
        RestrictedLoss as RestrictedLoss,
        Separability as Separability,
    )
    from genvsdisc.theory.losses.networks import DTraceLoss as DTraceLoss, GMRFLoss as GMRFLoss
    from genvsdisc.theory.numerical import (
        attained_constant as attained_constant,
        fixed_point_map as fixed_point_map,
        minimise as minimise,
    )
    from genvsdisc.theory.rates import corollaries as corollaries
    from genvsdisc.theory.statements import STATEMENTS as STATEMENTS, check_fit as check_fit
    from genvsdisc.theory.theorems import (
        cap as cap,
        certificate as certificate,
        smallest_certified_penalty as smallest_certified_penalty,
        theorem1 as theorem1,
        theorem2 as theorem2,
        theorem2_repaired as theorem2_repaired,
    )

__getattr__, __all__ = export_lazily(__name__, __file__)
