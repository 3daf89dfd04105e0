"""How a table was made, as the user said or the reader found."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Design:
    """
    Attributes
    ----------
    log_offset : what is added before the logarithm; None if none is taken.
    covariates : the levels of each column to adjust for, by name; None for one of numbers.
    paired : whether the groups are subjects that are compared with themselves.
    text : the column of documents, if the features are their words.
    whole : whether the values were counts in the file, before any logarithm.
    identifier, subjects : the columns that named the rows and their subjects, if any did.
    """

    normalize: str | None = None
    min_count: int | None = None
    log_offset: float | None = None
    covariates: dict[str, list[str] | None] = field(default_factory=dict)
    paired: bool = False
    text: str | None = None
    whole: bool = False
    identifier: str | None = None
    subjects: str | None = None

    @property
    def of_counts(self) -> bool:
        """Whether the table holds raw counts, whose logarithm has to wait for each training set's size factors."""
        return self.normalize is not None or self.min_count is not None

    @property
    def modelled(self) -> bool:
        """Whether the classes are compared at equal covariates, or within subjects."""
        return bool(self.covariates) or self.paired

    @property
    def logged(self) -> bool:
        return self.log_offset is not None
