"""A study's scenarios: the grid of its settings, with the derived ones worked out and ``where`` applied."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

from genvsdisc.core.arithmetic import expression
from genvsdisc.settings.errors import InputError
from genvsdisc.study.config.checks import MOST_POINTS, MOST_SCENARIOS
from genvsdisc.study.config.document import MisplacedError, Place, at
from genvsdisc.study.config.estimators import at_point, is_arithmetic
from genvsdisc.study.config.importing import Signature
from genvsdisc.study.config.project import Estimator, Population, Scenario
from genvsdisc.study.config.schema import SimulationConfig
from genvsdisc.study.config.sweeps import names_in, whole_numbers
from genvsdisc.tables.options import as_list

Point = dict[str, Any]
_PER_SEED = "seed"


@dataclass(frozen=True)
class _Setting:
    """A setting whose ``values`` are worked out from those that it ``needs``. One that ``varies`` is a column."""

    values: Callable[[Point], list[Any]]
    needs: set[str]
    varies: bool = True


def simulated_scenarios(
    config: SimulationConfig, models: list[tuple[Population, Signature]], taken: set[str]
) -> list[Scenario]:
    """Return every model's scenarios.

    Among several models, a setting goes to those that have it. Its column is empty for the others.
    """
    scenarios = []
    for model, signature in models:
        others = {name for _, other in models for name in other.types} - set(signature.types)
        scenarios += _scenarios(config, model, signature, others if signature.closed else set(), taken)
    if not scenarios:
        raise MisplacedError(("where",), f"{config.where!r} holds at no point of the grid. Loosen it.")
    columns = dict.fromkeys(name for scenario in scenarios for name in scenario.columns)
    if config.draw == "statistics" and any(any(changes.values()) for changes in config.changes()):
        raise MisplacedError(("draw",), "corrupt and unlabelled need rows. Use draw: rows.")
    return [
        replace(scenario, columns=columns | scenario.columns | changes, changes=changes)
        for scenario in scenarios
        for changes in config.changes()
    ]


def _scenarios(
    config: SimulationConfig, model: Population, signature: Signature, foreign: set[str], taken: set[str]
) -> list[Scenario]:
    assert model.traits
    if config.draw == "statistics" and config.refit and model.traits.statistics != "counts":
        raise MisplacedError(("refit",), "the refit needs rows to regress on. Use draw: rows, or leave refit out.")
    given = {name: value for name, value in sorted(config.params.items()) if name not in foreign}
    per_seed = [name for name, value in given.items() if value == _PER_SEED and not signature.declares(name, value)]
    known = {"p", "s", "n", *given, *signature.defaults}
    with at("params"):
        for name in per_seed:
            signature.read(name, 0)
    # A model's setting may be called n, so those are kept apart by their place.
    settings = {(name,): _size(name, getattr(config, name)) for name in ("p", "s", "n")} | {
        (place, name): _parameter((place, name), value, signature, known)
        for place, values in {"params": given, "shift": config.shift}.items()
        for name, value in sorted(values.items())
        if name not in (per_seed if place == "params" else foreign)
    }
    columns = {
        place: _column(place, taken) for place, setting in settings.items() if setting.varies and place != ("n",)
    }
    scenarios = []
    for chosen, sizes in _grid(settings, signature.defaults, config.where):
        params, shift = ({p[1]: value for p, value in chosen.items() if p[0] == part} for part in ("params", "shift"))
        p, s = chosen["p",], chosen["s",]
        if s > p and not model.traits.quadratic:
            raise MisplacedError(
                ("s",), f"s = {s} exceeds p = {p}. At most p features can differ: lower s, or add `where: s <= p`."
            )
        named = {"model": model.name} | {name: _as_column(chosen[place]) for place, name in columns.items()}
        point = signature.defaults | params | {"p": p, "s": s}
        shift = {name: value for name, value in shift.items() if name not in point or point[name] != value}
        fits = [fit for estimator in model.estimators for fit in _fits(estimator, point, sizes)]
        scenarios.append(Scenario(model, named, signature.without_defaults(params), sizes, fits, per_seed, shift))
    return sorted(scenarios, key=lambda scenario: [*map(_rank, scenario.columns.values())])


def _size(name: str, written: Any) -> _Setting:
    least, needs = int(name != "s"), names_in(written)
    return _Setting(lambda point: whole_numbers(written, least, point) if needs else written, needs)


def _parameter(place: tuple[str, str], written: Any, signature: Signature, known: set[str]) -> _Setting:
    """Return a model's setting. A list is swept, unless the setting is declared to be a list itself."""
    name = place[1]
    swept = isinstance(written, list) and not signature.declares(name, written)
    entries = written if swept else [written]
    with at(*place):
        if not entries:
            raise InputError("the list is empty. Give at least one value.")
        formulas = [entry for entry in entries if _is_formula(name, entry, signature, known)]
        needs = names_in(formulas)

    def values(point: Point) -> list[Any]:
        worked_out = (expression(entry)(point) if entry in formulas else entry for entry in entries)
        try:
            return list({_as_column(value): value for value in (signature.read(name, v) for v in worked_out)}.values())
        except MisplacedError as error:
            raise InputError(str(error)) from None

    return _Setting(values, needs, swept or bool(needs))


def _is_formula(name: str, written: Any, signature: Signature, known: set[str]) -> bool:
    """Return whether a value is a formula.

    Text is arithmetic where the setting takes numbers only; elsewhere, if it is clearly worked out from others.
    """
    if not isinstance(written, str) or signature.declares(name, written):
        return False
    if signature.declares(name, 2):
        return written in known or not written.isidentifier()
    return signature.types.get(name, Any) is Any and not written.isidentifier() and is_arithmetic(written, known)


def _column(place: Place, taken: set[str]) -> str:
    if place[0] == "params" and place[1] in taken:
        raise MisplacedError(place, f"a swept setting becomes a column, and {place[1]!r} is one already. Rename it.")
    return f"shift_{place[-1]}" if place[0] == "shift" else str(place[-1])


def _grid(settings: dict[Any, _Setting], defaults: Point, where: str | None) -> list[tuple[dict[Any, Any], list[int]]]:
    """Return each combination of all settings but n, by their places, with its sizes."""
    places: dict[str, Any] = {place[-1]: place for place in reversed(settings) if place[0] != "shift"}
    places |= {name: (name,) for name in ("p", "s", "n")}
    needs = {place: [places[name] for name in setting.needs if name in places] for place, setting in settings.items()}
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError as error:
        circle = " from ".join(place[-1] for place in reversed(error.args[1]))
        raise MisplacedError(error.args[1][0], f"it is worked out from itself ({circle}). Give one a number.") from None

    def by_name(point: dict[Any, Any]) -> Point:
        return defaults | {name: point[place] for name, place in places.items() if place in point}

    # The sizes stay one list, unless something is worked out from each.
    with at("where"):
        one_by_one = any(("n",) in needed for needed in needs.values()) or "n" in names_in(where)
    points: list[dict[Any, Any]] = [{}]
    for place in order:
        setting, wider = settings[place], list[dict[Any, Any]]()
        with at(*place):
            fixed = None if setting.needs else setting.values({})
            for point in points:
                values = fixed or setting.values(by_name(point))
                wider += [point | {place: v} for v in ([values] if place == ("n",) and not one_by_one else values)]
                if len(wider) > (most := MOST_POINTS if where or one_by_one else MOST_SCENARIOS):
                    raise InputError(f"the grid has over {most:,} combinations. Use fewer values, or split the study.")
        points = wider
    found: dict[str, tuple[dict[Any, Any], list[int]]] = {}
    with at("where"):
        for point in (point for point in points if where is None or _holds(where, by_name(point))):
            sizes = as_list(point.pop(("n",)))
            found.setdefault(repr(point), (point, []))[1].extend(sizes)
    return [(point, sorted(sizes)) for point, sizes in found.values()]


def _holds(condition: str, point: Point) -> bool:
    if not isinstance(answer := expression(condition)(point), bool):
        raise InputError(f"{condition!r} is a number. Write a condition, such as s < n.")
    return answer


def _fits(estimator: Estimator, point: Point, sizes: list[int]) -> list[tuple[Estimator, list[int]]]:
    if estimator.formula is None and not estimator.formulas:
        return [(estimator, sizes)]
    alike: dict[str, tuple[Estimator, list[int]]] = {}
    for n in sizes:
        fixed = at_point(estimator, point | {"n": n})
        alike.setdefault(repr([fixed.parsed_penalty, fixed.options]), (fixed, []))[1].append(n)
    return list(alike.values())


def _as_column(value: Any) -> Any:
    return json.dumps(value, sort_keys=True) if isinstance(value, list | dict) else value


def _rank(value: Any) -> tuple[int, Any]:
    return (0, value) if isinstance(value, int | float) else (1, str(value))
