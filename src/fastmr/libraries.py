"""Import NumPy and pyarrow without holding up a job."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from fastmr.threads import Crew

# Once NumPy has loaded OpenBLAS, that keeps a thread on every other core waiting busily for 2**28
# cycles, a tenth of a second. This makes it a millisecond or two, and changes no result.
BLAS_WAIT, BRIEF = "OPENBLAS_THREAD_TIMEOUT", "22"


def shorten_blas_wait() -> bool:
    """Unless it is too late, or the user has chosen."""
    if "numpy" in sys.modules or BLAS_WAIT in os.environ:
        return False
    os.environ[BLAS_WAIT] = BRIEF
    return True


@contextmanager
def importing(module: str) -> Iterator[None]:
    """Load a module meanwhile. If that fails, the caller's own import will say why."""

    def load() -> None:
        with suppress(Exception):
            __import__(module)

    shortened = shorten_blas_wait()
    try:
        with Crew() as crew:
            if module not in sys.modules:
                crew.start(load)
            try:
                yield
            finally:
                crew.wait()
    finally:
        if shortened:
            os.environ.pop(BLAS_WAIT, None)
