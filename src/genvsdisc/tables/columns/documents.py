"""A column of documents as word counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from genvsdisc.settings.errors import InputError
from genvsdisc.tables.io.grid import Grid
from genvsdisc.tables.io.streams import check_entries
from genvsdisc.tables.table import FEWEST_DOCUMENTS
from genvsdisc.tables.words import counted, means_missing


def word_counts(texts: Sequence[str], vocabulary: Sequence[str] | None = None) -> tuple[Any, list[str]]:
    """A ``csr_array`` with a row for each text, and the words of its columns: those given, or all that occur."""
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import CountVectorizer

    vectoriser = CountVectorizer(vocabulary=vocabulary, dtype=np.float64)
    X = csr_array(vectoriser.fit_transform("" if means_missing(text) else text for text in texts))
    X.sort_indices()
    return X, vectoriser.get_feature_names_out().tolist()


def read_documents(grid: Grid, column: int, notes: list[str]) -> tuple[Any, list[str]]:
    try:
        X, words = word_counts(grid.texts(column))
    except ValueError:
        raise InputError(f"the column {grid.title(column)!r} has no words. Check --text.") from None
    check_entries(X.shape, X.nnz)
    notes.append(
        f"The features are the counts of the words in {grid.title(column)!r}, in lower case. A word is a run of two "
        f"or more letters or digits, and counts if {FEWEST_DOCUMENTS} of a split's training documents have it."
    )
    if empty := int((np.diff(X.indptr) == 0).sum()):
        notes.append(f"{counted(empty, 'document')} had no words, and stayed in.")
    if np.median([len(word) for word in words]) > 4 and 2 * sum(word[0] >= "\u0e00" for word in words) > len(words):
        notes.append("Warning: the words are long, as in a script without spaces. If so, put spaces between them.")
    return X, words


def holds_sentences(texts: Sequence[str]) -> bool:
    return 2 * sum(" " in text or len(text) > 60 for text in texts) > len(texts)
