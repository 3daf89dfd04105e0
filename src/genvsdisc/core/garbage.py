"""Python's garbage collection, for processes that are ours alone."""

import atexit
import gc


def collect_seldom() -> None:
    """Imports make many objects that last, and each collection would walk through them all, as would those at exit."""
    gc.set_threshold(50_000, 20, 20)
    atexit.register(gc.freeze)
