"""Penalised logistic regression along a path of penalties."""

from typing import TYPE_CHECKING

from genvsdisc.core.lazy import export_lazily

if TYPE_CHECKING:
    from genvsdisc.solvers.logistic.solver import LogisticPath, largest_penalty, logistic_path

__all__ = ["LogisticPath", "largest_penalty", "logistic_path"]
__getattr__ = export_lazily(__name__, __file__)
