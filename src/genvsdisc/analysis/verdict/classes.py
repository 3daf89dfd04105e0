"""What the class shares decide: whether a class is rare, the metric that suits them, and the class of interest."""

from genvsdisc.tables.table import Table
from genvsdisc.tables.words import require_name

_RARE_SHARE = 0.2
# Among many classes every share is small, so a rare one also has less than this part of an equal share.
_RARE_PART = 0.8


def rare_class(table: Table) -> str | None:
    """The smallest class, if it holds under a fifth of the rows."""
    counts = table.class_counts
    smallest = min(counts, key=counts.__getitem__)
    return smallest if counts[smallest] / len(table.y) < min(_RARE_SHARE, _RARE_PART / len(counts)) else None


def default_metric(table: Table) -> str:
    """Never naming a rare class already errs little, so the error cannot tell good rules from useless ones."""
    return "error" if rare_class(table) is None else "auc"


def positive_class(table: Table, wanted: str | None) -> int:
    """The code of the class of interest: the one named, or else a rare one, or else the last."""
    name = rare_class(table) if wanted is None else wanted
    if name is None:
        return len(table.class_names) - 1
    return require_name(name, table.class_names, "class", "positive (--positive)")[0]
