"""What the class shares decide: whether a class is rare, the metric that suits them, and the class of interest."""

import re
from collections.abc import Mapping

from genvsdisc.tables.table import Table
from genvsdisc.tables.words import name_key, require_name

_RARE_SHARE = 0.2
# Among many classes every share is small, so a rare one also has less than this part of an equal share.
_RARE_PART = 0.8
_REFERENCE_NAME = re.compile(
    r"(controls?|ctr?l|normal|healthy|benign|neg(ative)?|no?|false|0|-1|none|absent|wt|wild.?type|placebo|vehicle|mock"
    r"|sham|baseline|reference|un(treated|trt|affected|exposed|stimulated)|ham)(\W.*)?|(not?[\W_]|non(?!e)).+"
)


def why_not_error(counts: Mapping[str, int]) -> str | None:
    """Return a clause on why the error would mislead, or None if no class is rare."""
    rare = min(counts, key=counts.__getitem__)
    if (share := counts[rare] / sum(counts.values())) >= min(_RARE_SHARE, _RARE_PART / len(counts)):
        return None
    return (
        f"the class {rare!r} is rare ({share:.1%} of the rows), and a rule that never names it can still have a low "
        "error"
    )


def default_metric(table: Table) -> str:
    return "auc" if why_not_error(table.class_counts) else "error"


def positive_class(table: Table, wanted: str | None) -> int:
    """Return the code of the class of interest.

    It is the one named; or else the last of an ordered label; or else the smallest of those that have no usual name
    of a reference class, such as control.
    """
    if wanted is not None:
        return require_name(wanted, table.class_names, "class", "positive (--positive)")[0]
    counts = list(table.class_counts.values())
    if table.ordered:
        return len(counts) - 1
    usual = [bool(_REFERENCE_NAME.fullmatch(name_key(name))) for name in table.class_names]
    return min(range(len(counts)), key=lambda code: (usual[code], counts[code], -code))
