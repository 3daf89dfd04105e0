"""The built-in methods by name. Each is imported on first use, so that none enters another's cache key."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from genvsdisc.core.lazy import load

if TYPE_CHECKING:
    from genvsdisc.methods.declaration import Method

# Each is a module of this package, whose `fit` is declared with `@method`.
_NAMES = (
    "thresholded_means",
    "logistic",
    "naive_bayes",
    "shrunken_centroids",
    "thresholded_precisions",
    "fused_precisions",
    "dtrace",
    "pseudolikelihood",
    "kliep",
    "lda",
    "sparse_lda",
    "qda",
)


class _Methods(Mapping[str, "Method"]):
    def __getitem__(self, name: str) -> "Method":
        if name not in _NAMES:
            raise KeyError(name)
        return load(f"genvsdisc.methods.{name}.fit")

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


METHODS = _Methods()
