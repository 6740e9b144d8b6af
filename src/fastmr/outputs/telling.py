"""What the commands say on standard error."""

from __future__ import annotations

import sys
from collections.abc import Mapping

from fastmr.errors import harmless

OUT_OF_MEMORY = "out of memory: give a smaller budget (--memory) or fewer workers (--workers)"


def tell(message: str) -> None:
    print("fastmr:", "\n".join(map(harmless, message.split("\n"))), file=sys.stderr)


def show_counters(counters: Mapping[str, int]) -> None:
    rows = [(harmless(name), f"{value:,}") for name, value in sorted(counters.items())]
    width = max((len(name) + len(value) for name, value in rows), default=0)
    for name, value in rows:
        print(f"{name}  {value:>{width - len(name)}}", file=sys.stderr)
