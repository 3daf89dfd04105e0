"""Keep the defaults that are declared in ``settings/`` out of a key, where they can change nothing."""

from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Any

from genvsdisc.core.penalty import Penalty
from genvsdisc.tables.options import TableOptions

PENALTY = asdict(Penalty())
TABLE = {name: field.default for name, field in TableOptions.model_fields.items() if not field.is_required()}


def in_play(values: Mapping[str, Any], defaults: Mapping[str, Any], named: Collection[str] = ()) -> dict[str, Any]:
    """The values that are not defaults, and the defaults that the code names.

    So a new option discards nobody's results, and a changed default is seen by all the code that reads it.
    """
    return {
        name: values[name]
        for name in sorted(values)
        if name in named or name not in defaults or values[name] != defaults[name]
    }
