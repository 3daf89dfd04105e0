"""What a simulated model is."""

import dis
import inspect
from typing import TYPE_CHECKING, Any, ClassVar, TypeGuard

import numpy as np

from genvsdisc.core.arrays import Floats
from genvsdisc.core.sample import Carries, Family
from genvsdisc.rules import Rule
from genvsdisc.settings.errors import InputError

if TYPE_CHECKING:
    from genvsdisc.models.registry import Theory

# What a model may say of its distribution, here or in a built-in subclass.
_OF_DISTRIBUTION = frozenset(
    {"difference", "bayes_rule", "naive_rule", "error", "statistics", "draw_statistics", "theory"}
    | {"means", "covariances", "precisions", "natural"}
)


class Model:
    """Two or more populations. A subclass is built as ``Subclass(p, s, **params)``, and needs only ``draw``.

    A subclass may also define ``error(rule)``, the exact 0-1 error of a rule, or None where it has no formula.

    A class that overrides its parent's ``draw`` is another population. It keeps ``difference``, ``bayes_rule``,
    ``error``, ``statistics`` and ``theory`` only where it sets them itself, and gets none of its parent's formulas.

    The last five attributes are read from the class, before any instance is built.

    Parameters
    ----------
    p : int
        The number of features.
    s : int
        In how many of them, or of their edges, the classes differ.
    prior : float
        The second class's share of the rows.
    classes : int or None
        The number of classes.

    Attributes
    ----------
    classes : int
        How many there are. Beyond two they are equally likely.
    prior : float
        The probability of class 1 of two.
    family : str
        The family of the features.
    difference : ndarray
        The true θ₁ − θ₀, or beyond two classes each one's θ about their mean, (classes, p). Without it there are no
        errors of estimation.
    bayes_rule : Rule or None
        The best possible rule; without it there is no excess error.
    statistics : str or None
        What the rows of ``draw_statistics`` carry, if it is defined.
    quadratic : bool
        Whether the classes differ in a network: ``difference`` is then (p, p), and s counts edges.
    implied_options : dict
        The options that each built-in method gets, if it has them and the study does not set them.
    holds_matrices : bool
        Whether the model keeps p by p matrices, which a job needs memory for.
    theory : str or None
        Which of the paper's results speak of it: those on isotropic ``means``, on ``networks``, on ``independent``
        features, or on a model that is ``misspecified`` for naive Bayes. Those on logistic regression speak of all
        four.
    inherit_distribution : bool
        Whether all that the parent says of the distribution still holds for this class's own ``draw``.

    Examples
    --------
    >>> import numpy as np
    >>> class Shifted(Model):
    ...     def draw(self, label, rows, rng):
    ...         return rng.laplace(label * (np.arange(self.p) < self.s), size=(rows, self.p))
    >>> Shifted(p=10, s=2).draw(1, 5, np.random.default_rng(0)).shape
    (5, 10)
    """

    classes: int = 2
    prior: float = 0.5
    family: Family = "gaussian"
    difference: Floats | None = None
    bayes_rule: Rule | None = None
    statistics: Carries | None = None
    quadratic: ClassVar[bool] = False
    implied_options: ClassVar[dict[str, Any]] = {}
    holds_matrices: ClassVar[bool] = False
    theory: "ClassVar[Theory | None]" = None
    inherit_distribution: ClassVar[bool] = False

    def __init__(self, p: int, s: int, *, prior: float = 0.5, classes: int | None = None) -> None:
        if not 0 < prior < 1:
            raise InputError(f"prior is {prior}. It is the probability of class 1: choose a value between 0 and 1.")
        self.p, self.s, self.prior = p, s, prior
        if classes is not None:
            if not isinstance(classes, int) or classes < 2:
                raise InputError(f"classes is {classes!r}. Choose a whole number, 2 or more.")
            self.classes = classes
        if len(self.class_shares) > 2 and prior != 0.5:
            raise InputError("prior is for two classes; more are equally likely. Remove it.")

    @property
    def class_shares(self) -> Floats:
        """The probability of each class."""
        # A subclass may use the name `classes` for something else.
        if isinstance(self.classes, int) and self.classes > 2:
            return np.full(self.classes, 1 / self.classes)
        return np.array([1 - self.prior, self.prior])

    @property
    def prior_log_odds(self) -> float:
        return float(np.log(self.prior / (1 - self.prior)))

    def draw(self, label: int, rows: int, rng: np.random.Generator) -> Floats:
        """Return a sample of one class, (rows, p), using no randomness but ``rng``."""
        raise NotImplementedError(f"{type(self).__name__} needs a method draw(label, rows, rng).")

    def draw_statistics(self, label: int, rows: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return a few rows, and weights that sum to ``rows``, with the sufficient statistics of such a draw."""
        raise NotImplementedError(f"{type(self).__name__} cannot draw sufficient statistics. Use draw: rows.")


class GaussianModel(Model):
    """Normal classes, whose linear and quadratic rules have an exact error.

    Parameters
    ----------
    p : int
        The number of features.
    s : int
        In how many of them, or of their edges, the classes differ.
    prior : float
        The second class's share of the rows.
    classes : int or None
        The number of classes.

    Attributes
    ----------
    means : ndarray
        (classes, p).
    covariances : tuple of ndarray, or None
        One (p, p) matrix for each class; None is the identity.

    Examples
    --------
    >>> import numpy as np
    >>> class Apart(GaussianModel):
    ...     means = np.array([[-1.0], [1.0]])
    >>> Apart(p=1, s=1).means[1]
    array([1.])
    """

    means: Floats
    covariances: tuple[Floats, ...] | None = None
    # A built-in model sets this to make its classes multivariate t, with the same covariances.
    tail_df: float | None = None


def with_tails(model: GaussianModel, df: float | None) -> None:
    """Give a model's classes ``df`` degrees of freedom, and take away what holds only for normal ones."""
    if df is None or df == np.inf:
        return
    if not df > 2:
        raise InputError(f"df is {df}, and the covariance would be infinite. Choose a value above 2.")
    model.tail_df, model.statistics = df, None
    if model.prior != 0.5:
        # The best boundary is then curved.
        model.bayes_rule = None


def radial(model: GaussianModel, noise: Floats, rng: np.random.Generator) -> Floats:
    """Turn normal noise into the model's, by a random scale for each row."""
    df = model.tail_df
    return noise if df is None else noise * np.sqrt((df - 2) / rng.chisquare(df, (len(noise), 1)))


def is_normal(model: Model) -> TypeGuard[GaussianModel]:
    return isinstance(model, GaussianModel) and model.tail_df is None


def not_inherited(kind: type) -> frozenset[str] | None:
    """Return the attributes that a class loses by overriding ``draw``, or None if it keeps all of its parent's."""
    drawing = [index for index, base in enumerate(kind.__mro__) if "draw" in vars(base) and base is not Model]
    if len(drawing) < 2:
        return None
    own = [vars(base) for base in kind.__mro__[: drawing[0] + 1]]
    if any(members.get("inherit_distribution") for members in own):
        return not_inherited(kind.__mro__[drawing[1]])
    functions = [inspect.unwrap(member) for members in own for member in members.values() if inspect.isfunction(member)]
    assigned = {step.argval for each in functions for step in dis.get_instructions(each) if step.opname == "STORE_ATTR"}
    return _OF_DISTRIBUTION.difference(assigned, *own)


def as_declared(model: Model) -> Model:
    """Return the model, or a plain ``Model`` that shows only what still holds if its class overrides ``draw``.

    The attributes cannot be deleted instead, since the parent's ``draw`` reads them.
    """
    if (lost := not_inherited(type(model))) is None:
        return model
    shown = (name for name in dir(model) if not name.startswith("__") and name not in lost)
    members = {name: property(lambda _, name=name: getattr(model, name)) for name in shown}  # type: ignore[misc]
    plain: Model = object.__new__(type(type(model).__name__, (Model,), members))
    return plain
