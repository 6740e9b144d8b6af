"""Hadoop Streaming's exit statuses."""

from __future__ import annotations

from fastmr.errors import FastmrError

FAILED = 1  # The job, or its arguments.
FILE_NOT_FOUND = 2
INVALID_CONFIGURATION = 3
OUTPUT_EXISTS = 4
NOT_LAUNCHED = 5
INTERRUPTED = 6


class Refusal(FastmrError):
    """A job that cannot start, with a status other than FAILED."""

    def __init__(self, status: int, problem: str) -> None:
        super().__init__(problem)
        self.status = status
