"""Penalties that follow the size of the sample."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genvsdisc.settings.penalty import Penalty


def resolved(penalty: "Penalty", p: int, n: float, classes: int) -> "Penalty":
    if penalty.form == "rate":
        return replace(penalty, form="number", value=penalty.value * math.sqrt(math.log(p) / n))
    if penalty.form == "per_row":
        return replace(penalty, form="number", value=penalty.value / (n * classes))
    return penalty
