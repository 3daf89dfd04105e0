"""Arrays in, solution and convergence record out. The only Numba code."""

from typing import TYPE_CHECKING

from genvsdisc.core.lazy import export_lazily

if TYPE_CHECKING:
    from genvsdisc.solvers.dtrace import dtrace_path as dtrace_path
    from genvsdisc.solvers.glasso import (
        graphical_lasso as graphical_lasso,
        graphical_lasso_path as graphical_lasso_path,
    )
    from genvsdisc.solvers.logistic.solver import logistic_path as logistic_path

__getattr__, __all__ = export_lazily(__name__, __file__)
