"""A column of documents as word counts."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from genvsdisc.settings.errors import InputError
from genvsdisc.tables.io.grid import Grid
from genvsdisc.tables.io.streams import check_entries
from genvsdisc.tables.table import FEWEST_DOCUMENTS
from genvsdisc.tables.words import counted, means_missing, name_key

# Words are letters, digits, and the marks and joiners inside them. Python's own \w stops at a vowel sign.
_BETWEEN_WORDS = r"[^\pL\pM\pN_\x{200c}\x{200d}][^\pL\pN_]*"
# Thai, Lao, Burmese, Khmer, Japanese and Chinese.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{5}")


def word_counts(texts: Sequence[str], vocabulary: Sequence[str] | None = None) -> tuple[Any, list[str]]:
    """A ``csr_array`` with a row for each text, and the words of its columns: those given, or all that occur."""
    import pyarrow.compute
    from scipy.sparse import csr_array
    from sklearn.feature_extraction.text import CountVectorizer

    normal = ["" if means_missing(text) else unicodedata.normalize("NFKC", text).lower() for text in texts]
    pieces = pyarrow.compute.split_pattern_regex(pyarrow.array(normal, pyarrow.large_string()), _BETWEEN_WORDS)
    vectoriser = CountVectorizer(
        analyzer=lambda words: filter(None, words.as_py()), vocabulary=vocabulary, dtype=np.float64
    )
    X = csr_array(vectoriser.fit_transform(pieces))
    X.sort_indices()
    return X, vectoriser.get_feature_names_out().tolist()


def read_documents(grid: Grid, column: int, drop: Sequence[str], notes: list[str]) -> tuple[Any, list[str]]:
    try:
        X, words = word_counts(grid.texts(column))
    except ValueError:
        raise InputError(f"the column {grid.title(column)!r} has no words. Check --text.") from None
    check_entries(X.shape, X.nnz)
    # A word of one document, such as a record number, can be no feature, and must not be stored.
    shared = np.bincount(X.indices) >= FEWEST_DOCUMENTS
    unspaced = sum(bool(_UNSPACED.search(words[j])) for j in np.flatnonzero(~shared))
    if not shared.any() or 2 * unspaced > X.nnz:
        raise InputError(
            f"{'few words are' if shared.any() else 'no word is'} in two documents of {grid.title(column)!r}. "
            + ("Their script has no spaces: put spaces between the words first." if unspaced else "Check --text.")
        )
    shared |= np.isin(words, list(map(name_key, drop))) if drop else False
    X, words = X[:, shared], [words[j] for j in np.flatnonzero(shared)]
    notes.append(
        f"The features are the counts of the words in {grid.title(column)!r}, in lower case. A word is a run of "
        f"letters or digits, and counts if {FEWEST_DOCUMENTS} of a split's training documents have it."
    )
    if empty := int((np.diff(X.indptr) == 0).sum()):
        notes.append(f"{counted(empty, 'document')} had no words that another has, and stayed in.")
    return X, words


def holds_sentences(texts: Sequence[str], words: int = 2) -> bool:
    """Whether a column is free text, in which many cells have that many words. ``Sample 12`` has one."""
    given = [text for text in texts if text]
    lengths = (sum(word[0].isalpha() for word in text.split()) + len(_UNSPACED.findall(text)) for text in given)
    return 4 * sum(length >= words for length in lengths) > len(given)
