"""Print text that may hold users' labels."""

import re
import sys
from typing import TextIO

# Control characters can rewrite what a terminal shows, and the marks of direction can reorder it.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """One line, with each control character written out as in Python."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def say(*lines: str, file: TextIO | None = None) -> None:
    """Print whatever the terminal's encoding. Of the control characters, only line breaks get through."""
    file = file or sys.stdout
    encoding = file.encoding or "utf-8"
    text = "".join(f"{printable(part)}\n" for line in lines for part in line.split("\n"))
    print(text.encode(encoding, "backslashreplace").decode(encoding), end="", file=file, flush=True)
