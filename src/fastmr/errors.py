"""The errors that fastmr raises, and how they show users' text."""

from __future__ import annotations

EXCERPT_LENGTH = 120

UNDECODABLE = (
    "these bytes do not decode (as UTF-8, unless another encoding was named); give the file's "
    'encoding (--encoding), such as "gbk" or "cp1252"'
)
BINARY = (
    "these bytes are binary data, or UTF-16 with no byte-order mark; leave the file out, or give "
    'its encoding (--encoding), such as "utf-16-le"'
)


class FastmrError(Exception):
    """A job could not be run, or its result could not be delivered."""


class InputError(FastmrError):
    """An input is missing, unreadable or holds a bad record.

    `path` names the input and `line` counts from 1. Either is None where it does not apply.
    """

    def __init__(self, problem: str, path: str | None = None, line: int | None = None) -> None:
        super().__init__(problem, path, line)
        self.problem, self.path, self.line = problem, path, line

    def __str__(self) -> str:
        if self.path is None:
            return self.problem
        return f"{place(self.path, self.line)}: {self.problem}"


class JobError(FastmrError):
    """User code failed. The original exception is the `__cause__`."""


class FastmrWarning(UserWarning):
    """A job passed over something: bad records, titles or missing values."""


class BadRecord(Exception):
    """What is wrong with one record. The engine adds its place and applies `on_bad`."""


def harmless(text: str) -> str:
    """Spell out the characters that a terminal would obey or hide."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def place(path: str, line: int | None) -> str:
    return harmless(path) if line is None else f"{harmless(path)}, line {line}"


def excerpt(value: object) -> str:
    """Quote the start of a record, key or value for a message."""
    if isinstance(value, str | bytes):
        value = value[: EXCERPT_LENGTH + 1]
    text = harmless(repr(value))
    return text if len(text) <= EXCERPT_LENGTH else text[:EXCERPT_LENGTH] + "..."


class needs_extra:
    """Turns a failed import of an optional library into advice."""

    def __init__(self, extra: str, purpose: str) -> None:
        self._extra, self._purpose = extra, purpose

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, ModuleNotFoundError):
            raise FastmrError(
                f"{self._purpose} need {error.name}: in fastmr's folder, "
                f'run pip install ".[{self._extra}]"'
            ) from None
