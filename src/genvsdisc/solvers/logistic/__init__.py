"""Penalised logistic regression along a path of penalties."""

from typing import TYPE_CHECKING

from genvsdisc.core.lazy import export_lazily

if TYPE_CHECKING:
    from genvsdisc.solvers.logistic.solver import (
        LogisticPath as LogisticPath,
        largest_penalty as largest_penalty,
        logistic_path as logistic_path,
    )

__getattr__, __all__ = export_lazily(__name__, __file__)
