"""Choosing a method's penalty, and the scale of its decisions."""

from typing import TYPE_CHECKING

from genvsdisc.core.lazy import export_lazily

if TYPE_CHECKING:
    from genvsdisc.methods.tuning.search import tune

__all__ = ["tune"]
__getattr__ = export_lazily(__name__, __file__)
