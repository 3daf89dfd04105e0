"""How a built-in method declares itself. The config's checks, the classifiers and the pages all read this record."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from numbers import Real
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from genvsdisc.core.fit import Fit
from genvsdisc.core.penalty import Penalty
from genvsdisc.core.sample import Sample
from genvsdisc.settings.errors import InputError, require

Options = Mapping[str, Any]
USUAL_PENALTIES = ("number", "rate", "per_row", "cv", "oracle")


class Check(NamedTuple):
    """A condition on an option's value, written as ``Annotated[float, Check(holds, remedy)]``."""

    holds: Callable[[Any], bool]
    remedy: str


def is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < inf


def is_share(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) <= 1


Tolerance = Annotated[float, Check(is_positive, "It is the largest KKT residual accepted: choose a positive number.")]


@dataclass(frozen=True)
class Traits:
    """What kind of classifier a method is, given its options.

    Attributes
    ----------
    rule : the shape of the boundary that it can draw.
    family : the distribution that a generative method assumes for numeric features, in words for a page.
    raw : it needs values that are neither centred nor scaled, such as counts.
    correlation : it allows for correlated features.
    sparse : its penalty selects features.
    sparse_rows : it takes a sparse matrix as it is. Any other method is given ``core.sparse_rows.dense(X)``.
    """

    rule: Literal["linear", "quadratic"] = "linear"
    family: str | None = None
    raw: bool = False
    correlation: bool = False
    sparse: bool = False
    sparse_rows: bool = False


@dataclass(frozen=True)
class Method:
    """A built-in method. Calling it checks the arguments against the declaration, and then fits.

    Attributes
    ----------
    function : ``function(sample, penalty, **options)``. The options are keyword-only, annotated, and have defaults.
    label, meaning, citation : for pages, its name in a sentence, a sentence that explains it, and its source.
    kind : its traits, or a function from all of its options to them.
    penalties : the forms of penalty that it takes.
    statistics : the sufficient statistics that it can fit in place of rows.
    mixed : it takes level codes and NaN as such.
    two_classes : it takes no more than two classes.
    conflict : a function from all of its options to the reason why they do not go together, if there is one.
    """

    function: Callable[..., Fit]
    label: str
    meaning: str
    citation: str
    approach: Literal["generative", "discriminative"]
    kind: Traits | Callable[[Options], Traits]
    penalties: tuple[str, ...] = USUAL_PENALTIES
    default_penalty: float | str = "cv"
    largest_penalty: float = inf
    statistics: tuple[str, ...] = ("counts",)
    mixed: bool = False
    two_classes: bool = False
    conflict: Callable[[Options], str | None] = lambda _: None

    @property
    def __wrapped__(self) -> Callable[..., Fit]:
        """``inspect.signature`` follows this to the options."""
        return self.function

    @property
    def path(self) -> str:
        return f"{self.function.__module__}.fit"

    @property
    def defaults(self) -> dict[str, Any]:
        return self.function.__kwdefaults__ or {}

    def traits(self, options: Options) -> Traits:
        """Return the traits under these options, from which defaults may be left out."""
        return self.kind({**self.defaults, **options}) if callable(self.kind) else self.kind

    def check_options(self, options: Options) -> None:
        for name, value in options.items():
            annotation = self.function.__annotations__.get(name)
            if get_origin(annotation) is Literal:
                require([value], get_args(annotation), f"unknown {name}")
            for check in getattr(annotation, "__metadata__", ()):
                if not check.holds(value):
                    raise InputError(f"{name} is {value!r}. {check.remedy}")
        if reason := self.conflict({**self.defaults, **options}):
            raise InputError(reason)

    def check_penalty(self, penalty: Penalty) -> None:
        name = self.function.__module__.rpartition(".")[2]
        if penalty.form not in self.penalties:
            raise InputError(f"{name} cannot take the penalty {penalty.form}. It takes: {', '.join(self.penalties)}.")
        if penalty.form == "number" and penalty.value > self.largest_penalty:
            raise InputError(f"{name} takes a penalty from 0 to {self.largest_penalty:g}. Lower it, or use cv.")

    def __call__(self, sample: Sample, penalty: Penalty, **options: Any) -> Fit:
        self.check_options(options)
        self.check_penalty(penalty)
        if sample.carries not in ("rows", *self.statistics):
            raise InputError(f"{self.label} cannot be fitted to the {sample.carries} alone. Use draw: rows.")
        if self.two_classes and sample.classes != 2:
            raise InputError(f"{self.label} needs two classes, not {sample.classes}. Compare them two at a time.")
        return self.function(sample, penalty.resolved(sample.p, sample.n, sample.classes), **options)


def method(**declared: Any) -> Callable[[Callable[..., Fit]], Method]:
    """Decorate a module's function ``fit`` with the other attributes of a ``Method``."""
    return partial(Method, **declared)


def convergence_message(status: str, kkt: float, penalty: str = "the penalty") -> str:
    """Return the message for a solver's status, which is empty unless the solver stopped short."""
    if status != "not_converged":
        return ""
    return f"the KKT residual stopped at {kkt:.1e}, above tol. Raise {penalty} or tol, or standardize."
