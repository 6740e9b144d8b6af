"""Keep an error from holding on to the memory and spill files of the work that it ended."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from types import FrameType
from typing import ParamSpec, TypeVar

from fastmr.errors import FastmrError

Arguments = ParamSpec("Arguments")
Output = TypeVar("Output")


def releasing(work: Callable[Arguments, Output]) -> Callable[Arguments, Output]:
    """A notebook keeps its last traceback, and with it every variable of every frame."""

    @wraps(work)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Output:
        try:
            return work(*arguments, **options)
        except BaseException as error:
            _clear_our_frames(error)
            if isinstance(error, FastmrError):  # Its message says where. Frames keep closures.
                error.__traceback__ = None
            raise

    return run


def _clear_our_frames(error: BaseException | None) -> None:
    """The frames of users' code stay as they are, for the debugger."""
    seen: set[int] = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        entry = error.__traceback__
        while entry:
            frame: FrameType | None = entry.tb_frame
            while frame and id(frame) not in seen:
                seen.add(id(frame))
                if str(frame.f_globals.get("__name__")).startswith("fastmr."):
                    with suppress(RuntimeError):  # It is still running.
                        frame.clear()
                frame = frame.f_back
            entry = entry.tb_next
        error = error.__cause__ or error.__context__
