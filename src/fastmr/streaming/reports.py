"""A program's standard error: its counters, its status, and a log that is passed on."""

from __future__ import annotations

import re
import sys
from collections import Counter
from contextlib import suppress

from fastmr.errors import harmless

LONGEST_LINE = 64 << 10
TAIL = 2000  # characters of the log, for the report of a failure
UNSHOWN = r"[^\t\n -~]+"


class Reports:
    def __init__(self, prefix: str, counters: Counter[str]) -> None:
        self._prefix, self._counters = re.escape(prefix), counters
        self._rest = b""
        self.status = self.tail = ""

    def take(self, data: bytes) -> None:
        """Empty `data` is the end."""
        lines, ended, self._rest = (self._rest + data).rpartition(b"\n")
        lines += ended
        if self._rest and (not data or len(self._rest) > LONGEST_LINE):
            lines, self._rest = lines + self._rest + b"\n", b""
        text = lines.decode(errors="backslashreplace").replace("\r\n", "\n").replace("\r", "\n")
        # Every second piece is a report. A program may well make one for each record.
        pieces = re.split(rf"(?m)^{self._prefix}(counter:.*|status:.*)\n", text)
        reports, log = pieces[1::2], "".join(pieces[::2])
        for report, times in Counter(reports).items():
            if found := re.fullmatch(r"counter:\s*([^,]*),([^,]*),([+-]?\d{1,19})\s*", report):
                self._counters[f"{found[1]}: {found[2]}"] += times * int(found[3])
            elif report.startswith("counter:"):
                log += f"fastmr: passed over reporter:{report}; write GROUP,NAME,AMOUNT\n"
        for report in reversed(reports):
            if report.startswith("status:"):
                self.status = report.removeprefix("status:").strip()
                break
        self._log(log)

    def _log(self, text: str) -> None:
        self.tail = (self.tail + text)[-TAIL:]
        with suppress(OSError):  # A log that nobody reads is no reason to fail.
            sys.stderr.write(re.sub(UNSHOWN, lambda found: harmless(found[0]), text))
