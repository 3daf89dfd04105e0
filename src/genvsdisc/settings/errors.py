"""The error that users see without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user can mend. The message names the cause and the remedy.

    Examples
    --------
    >>> from genvsdisc import Logistic
    >>> try:
    ...     Logistic().fit([[1.0], [2.0]], ["a", "a"])
    ... except InputError as error:
    ...     print(error)
    y has only one class, 'a'. Give rows of at least two.
    """


def brief(message: str) -> str:
    """Without the middle of a message that a long value has swollen. The cause leads, and the remedy ends it."""
    return message if len(message) <= 1200 else f"{message[:200]} [...] {message[-400:]}"


def suggest(word: object, choices: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest choice, or else the choices."""
    names = list(choices)
    if close := get_close_matches(str(word)[:200], names, n=1):
        return f"Did you mean {close[0]!r}?"
    if not names:
        return "There are none to choose from: remove it."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."
