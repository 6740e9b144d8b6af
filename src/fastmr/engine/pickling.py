"""Pickle users' code by value, for processes that cannot import it."""

from __future__ import annotations

import linecache
import marshal
from collections.abc import Callable
from functools import lru_cache
from types import CodeType
from typing import Any

import cloudpickle

from fastmr.context import SCRIPT_MODULE

CACHED_FUNCTION = type(lru_cache(len))


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> object:
    return lru_cache(**parameters)(function)


def _code(marshalled: bytes, source: Any) -> CodeType:
    code: CodeType = marshal.loads(marshalled)
    if source:
        linecache.cache[code.co_filename] = source
    return code


class CodePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Mends two gaps in cloudpickle: a script's cached functions, and what tracebacks show."""

    def reducer_override(self, value: Any) -> Any:
        if type(value) is CACHED_FUNCTION and (
            value.__module__ in ("__main__", SCRIPT_MODULE) or "<" in value.__qualname__
        ):
            return _cached, (value.__wrapped__, value.cache_parameters())
        if type(value) is not CodeType:
            return super().reducer_override(value)
        # Unlike cloudpickle, marshal keeps the file's name. A notebook's cell has to come along.
        source = linecache.cache.get(value.co_filename, ())
        in_no_file = len(source) > 1 and source[1] is None
        return _code, (marshal.dumps(value), in_no_file and source)
