"""Show how far a long job has come: its phase, bytes, rate and time left."""

from __future__ import annotations

import sys
import threading
import time
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

QUIET_SECONDS = 1.0  # Shorter jobs show nothing and never load rich.
REFRESH_SECONDS = 0.2
LOG_SECONDS = 5.0
BAR_WIDTH = 20
TEXT_WIDTH = 56  # A narrow terminal loses the bar before the figures.


class Progress:
    """A context manager whose display is gone when it exits. Any thread may report to it.

    `enabled=None` shows it only on a terminal or in a notebook.
    """

    def __init__(self, enabled: bool | None) -> None:
        self._enabled = (_on_terminal() or _in_notebook()) if enabled is None else enabled
        self._finished = threading.Event()
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()  # Guards what `phase` sets.
        self.phase("starting", None)

    def __enter__(self) -> Self:
        if self._enabled:
            self._finished.clear()
            self._thread = threading.Thread(target=self._show, name="fastmr-progress", daemon=True)
            self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._finished.set()
        if self._thread:
            self._thread.join()

    def phase(self, name: str, total: int | None) -> None:
        """Begin a phase of `total` bytes, or of unknown size."""
        with self._lock:
            self._name, self._total, self._done, self._began = name, total, 0, time.monotonic()

    def advance(self, size: int) -> None:
        with self._lock:
            self._done += size

    def _is_over_after(self, seconds: float) -> bool:
        """The display also ends for a debugger, whose prompt it would erase."""
        return self._finished.wait(seconds) or _in_debugger()

    def _show(self) -> None:
        if self._is_over_after(QUIET_SECONDS):
            return
        with suppress(OSError):  # A terminal that went away is no reason to disturb the job.
            if _in_notebook():
                self._show_in_notebook()
                return

            from rich.console import Console

            console = Console(stderr=True)
            if console.is_interactive:
                self._show_on_terminal(console)
            else:
                self._show_in_log()

    def _show_on_terminal(self, console: Console) -> None:
        from rich.live import Live
        from rich.padding import Padding

        with Live(
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        ) as live:
            console.show_cursor()  # A killed job could not bring a hidden cursor back.
            while True:
                # A full line sends what the user's code prints to the next one.
                live.update(Padding(self._bar(console.width), 0), refresh=True)
                if self._is_over_after(REFRESH_SECONDS):
                    return

    def _show_in_notebook(self) -> None:
        # rich's live display would need ipywidgets here.
        display = sys.modules["IPython.display"].display
        handle = display({"text/plain": self._line()}, raw=True, display_id=True)
        while not self._is_over_after(REFRESH_SECONDS):
            handle.update({"text/plain": self._line()}, raw=True)
        handle.update({"text/plain": ""}, raw=True)

    def _show_in_log(self) -> None:
        print(self._line(), file=sys.stderr, flush=True)
        while not self._is_over_after(LOG_SECONDS):
            print(self._line(), file=sys.stderr, flush=True)

    def _bar(self, width: int) -> RenderableType:
        from rich.progress_bar import ProgressBar
        from rich.table import Table
        from rich.text import Text

        text = Text(self._line(), no_wrap=True, overflow="ellipsis")
        if width < BAR_WIDTH + TEXT_WIDTH:
            return text
        row = Table.grid(padding=(0, 2))
        row.add_row(ProgressBar(self._total or None, self._done, width=BAR_WIDTH), text)
        return row

    def _line(self) -> str:
        from rich.filesize import decimal as in_units

        with self._lock:
            name, total, done = self._name, self._total, self._done
            seconds = time.monotonic() - self._began
        parts = [name]
        if done or total:
            parts.append(f"{in_units(done)} of {in_units(total)}" if total else in_units(done))
        if done and seconds:
            parts.append(f"{in_units(int(done / seconds))}/s")
        if total and 0 < done < total:
            minutes, rest = divmod(round(seconds * (total - done) / done), 60)
            parts.append(f"{minutes}:{rest:02} left")
        return "  ".join(parts)


def _on_terminal() -> bool:
    return sys.stderr is not None and not sys.stderr.closed and sys.stderr.isatty()


def _in_debugger() -> bool:
    for innermost in sys._current_frames().values() if "bdb" in sys.modules else ():
        frame: FrameType | None = innermost
        while frame:
            if frame.f_globals.get("__name__") == "bdb":
                return True
            frame = frame.f_back
    return False


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
