"""List a job's input by Hadoop's rules, which differ from those of the other commands."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator

from fastmr.errors import harmless
from fastmr.inputs.listing import is_url
from fastmr.inputs.local import Device, LocalFile
from fastmr.streaming.exits import NOT_LAUNCHED, Refusal

RECURSIVE = "mapreduce.input.fileinputformat.input.dir.recursive"
FOREIGN_CODECS = (".snappy", ".lz4", ".lzo", ".lzo_deflate")


def local_path(name: str) -> str:
    path = re.sub(r"^file:(?://(?:localhost)?)?(?=/)", "", name)
    if is_url(path):
        raise _refusal(name, "streaming works on local paths; copy it here, or mount it")
    return path


def list_inputs(patterns: list[str], recursive: bool) -> list[LocalFile | Device]:
    files: list[LocalFile | Device] = []
    try:
        for pattern in (name for given in patterns for name in _between_commas(given)):
            for path in _matches(local_path(pattern)):
                files += _files(path, recursive, set())
    except OSError as error:
        raise _refusal(error.filename, f"cannot read it: {error.strerror}") from None
    return files


def _between_commas(text: str) -> list[str]:
    """Those within braces belong to a glob."""
    if os.path.exists(text):
        return [text]
    names, depth = [""], 0
    for char in text:
        depth += (char == "{") - (char == "}")
        if char == "," and depth <= 0:
            names.append("")
        else:
            names[-1] += char
    return names


def _matches(pattern: str) -> list[str]:
    if os.path.exists(pattern):
        found = [pattern]
    else:
        from glob import glob

        patterns = _alternatives(pattern.replace("[^", "[!"))
        found = sorted({path for one in patterns for path in glob(one, include_hidden=True)})
    if visible := [path for path in found if _is_visible(path)]:
        return visible
    hidden = "names that start with _ or . are no input"
    raise _refusal(pattern, hidden if found else "no such file or folder")


def _alternatives(pattern: str) -> list[str]:
    if not (braces := re.fullmatch(r"(.*)\{([^{}]*)\}(.*)", pattern)):
        return [pattern]
    start, choices, end = braces.groups()
    return [one for choice in choices.split(",") for one in _alternatives(start + choice + end)]


def _is_visible(path: str) -> bool:
    return not os.path.basename(os.path.abspath(path)).startswith(("_", "."))


def _files(path: str, recursive: bool, parents: set[str]) -> Iterator[LocalFile | Device]:
    status = os.stat(path)
    if not stat.S_ISDIR(status.st_mode):
        if path.lower().endswith(FOREIGN_CODECS):
            raise _refusal(path, "its compression is not supported; unpack it")
        regular = stat.S_ISREG(status.st_mode) and status.st_size  # Those in /proc claim none.
        yield LocalFile(path, os.path.abspath(path), status) if regular else Device(path)
    elif parents and not recursive:
        raise _refusal(path, f"a folder within an input is read only with -D {RECURSIVE}=true")
    elif (real := os.path.realpath(path)) not in parents:
        for name in filter(_is_visible, sorted(os.listdir(path))):
            yield from _files(os.path.join(path, name), recursive, {*parents, real})


def _refusal(path: str, problem: str) -> Refusal:
    return Refusal(NOT_LAUNCHED, f"{harmless(path)}: {problem}")
