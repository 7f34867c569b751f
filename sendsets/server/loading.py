"""Keeps the garbage collector away from the code that a process loads when it starts."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_code() -> Iterator[None]:
    """Collect nothing during the block, and never scan what it loaded.

    Modules live as long as the process. Scanning them slows the start, and later pauses a request
    at each full collection.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
