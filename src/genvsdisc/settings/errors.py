"""The error that users see without a traceback, and safe printing of messages that hold their labels."""

import re
import sys
from collections.abc import Iterable
from difflib import get_close_matches
from typing import TextIO

# Control characters can rewrite what a terminal shows, and the marks of direction can reorder it.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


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
    """Return a message without its middle, if a long value has swollen it. The cause leads, and the remedy ends it."""
    return message if len(message) <= 1200 else f"{message[:200]} [...] {message[-400:]}"


def suggest(word: object, choices: Iterable[str]) -> str:
    """Return the remedy for an unknown name: the nearest choice, or else the choices."""
    names = list(choices)
    if close := get_close_matches(str(word)[:200], names, n=1):
        return f"Did you mean {close[0]!r}?"
    if not names:
        return "There are none to choose from: remove it."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


def require(names: Iterable[object], choices: Iterable[str], complaint: str) -> None:
    """Refuse the first name that is not a choice. The message goes on from the ``complaint`` with that name."""
    known = list(choices)
    for name in names:
        if name not in known:
            raise InputError(f"{complaint} {name!r}. {suggest(name, known)}")


def printable(text: str) -> str:
    """Return one line, with each control character written out as in Python."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def say(*lines: str, file: TextIO | None = None) -> None:
    """Print whatever the terminal's encoding. Of the control characters, only line breaks get through."""
    file = file or sys.stdout
    encoding = file.encoding or "utf-8"
    text = "".join(f"{printable(part)}\n" for line in lines for part in line.split("\n"))
    print(text.encode(encoding, "backslashreplace").decode(encoding), end="", file=file, flush=True)
