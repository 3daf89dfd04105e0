"""The theory's statements, checked on a simulation's fits."""

import weakref
from typing import TYPE_CHECKING

from genvsdisc.core.sample import Sample
from genvsdisc.evaluation.risk.exact_error import exact_error
from genvsdisc.models.model import GaussianModel
from genvsdisc.rules import LinearRule
from genvsdisc.study.stages.draws import model_of, samples
from genvsdisc.study.stages.fit_record import fit_from_record
from genvsdisc.theory.statements import check_fit

if TYPE_CHECKING:
    from genvsdisc.study.cache.reading import CellReader, Computed
    from genvsdisc.study.cache.recipe import Recipe

_SHARED: dict[int, dict[object, object]] = {}


def check(recipe: "Recipe", seed: int, sizes: list[int], reader: "CellReader") -> "Computed":
    model = model_of(recipe.upstream["data"], seed)
    if len(model.class_shares) > 2:
        yield from ((n, []) for n in sizes)
        return
    # Only a linear rule on normal classes has a bound on its excess error.
    least = exact_error(model, model.bayes_rule) if isinstance(model, GaussianModel) and model.bayes_rule else None
    for n, sample in samples(recipe, seed, sizes, reader):
        fit = fit_from_record(reader.record(recipe.upstream["fits"], n, seed))
        error = exact_error(model, fit.rule) if least is not None and isinstance(fit.rule, LinearRule) else None
        excess, shared = None if error is None or least is None else error - least, _shared(sample)
        yield n, check_fit(model, sample, fit, excess_error=excess, shared=shared, **recipe.settings)


def _shared(sample: Sample) -> dict[object, object]:
    """What the checks of all estimators on this sample have in common, for as long as the sample lives."""
    if id(sample) not in _SHARED:
        weakref.finalize(sample, _SHARED.pop, id(sample))
    return _SHARED.setdefault(id(sample), {})
