"""Read what native code writes to file descriptor 2, which Python's own streams never see."""

from __future__ import annotations

import contextlib
import os
from typing import Iterator


@contextlib.contextmanager
def native_output() -> Iterator[list[str]]:
    """Yield a list that holds the lines printed inside the block, once the block has ended.

    A worker's descriptor 2 is a file, so nothing is redirected and a crash loses no output.
    """
    lines: list[str] = []
    start = os.fstat(2).st_size
    try:
        yield lines
    finally:
        data = os.pread(2, os.fstat(2).st_size - start, start)
        lines.extend(data.decode("utf-8", "replace").splitlines())
