"""A file system that fsspec reaches, and its errors in words that give away no credentials."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from fastmr.errors import FastmrError, harmless, needs_extra

OBJECT_STORES = {"s3", "s3a", "gs", "gcs"}  # No folders, and an upload shows only once it is whole.
THREAD_SAFE = {"file", "hdfs", "webhdfs"}  # Like all drivers that are built on asyncio.
SILENT_SECONDS = 300
SHORTEST_SECRET = 4
PLAIN_OPTIONS = ("endpoint", "region", "host", "encoding")

_USER = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(https?://[^\s?]*)\?[^\s'\"]*")

# Drivers such as FTP's have one connection, and fsspec shares a driver between URLs.
_one_request = threading.RLock()


def shown(text: str) -> str:
    """Take user names, passwords and signatures out of any URLs."""
    return _QUERY.sub(r"\1", _USER.sub("", text))


class Storage:
    """The file system of one URL. It can be pickled, and connects when it is first used."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self._url, self._options = url, dict(options)
        self.name = shown(url)
        self.protocol = re.split("::|://", url)[0].lower()
        self.is_web = self.protocol in ("http", "https")
        self.is_object_store = self.protocol in OBJECT_STORES

    def __reduce__(self) -> tuple[Any, ...]:
        return Storage, (self._url, self._options)

    @property
    def system(self) -> Any:
        return self._connection[0]

    @property
    def path(self) -> str:
        """The URL, as its file system spells it."""
        return str(self._connection[1])

    def info(self, path: str) -> dict[str, Any] | None:
        """What the store says now, whatever fsspec remembers. None if there is no such path."""
        self.system.invalidate_cache(path)
        try:
            return dict(self.system.info(path))
        except FileNotFoundError as error:
            error.__traceback__ = None  # fsspec ties it in a cycle, which would keep our callers.
            # fsspec reports any failure of a web server in this way.
            if self.is_web and error.__cause__ and getattr(error.__cause__, "status", 0) != 404:
                raise error.__cause__ from None
            return None

    @contextmanager
    def explained(self, failure: Callable[[str], FastmrError]) -> Iterator[None]:
        """Surrounds all requests. A driver's errors are not chained, as they may quote secrets."""
        try:
            concurrent = self.system.async_impl or self.protocol in THREAD_SAFE
            with nullcontext() if concurrent else _one_request:
                yield
        except (FastmrError, MemoryError):
            raise
        except Exception as error:
            reason = shown(str(error) or type(error).__name__)
            for secret in sorted(self._secrets(), key=len, reverse=True):
                reason = reason.replace(secret, "***")
            raise failure(harmless(reason)) from None

    def _secrets(self) -> set[str]:
        found = set(_strings(self._options))
        for user in _USER.findall(self._url):
            password = user[:-1].rpartition(":")[2]
            found |= {password, unquote(password)}
        return {secret for secret in found if len(secret) >= SHORTEST_SECRET}

    @cached_property
    def _connection(self) -> tuple[Any, str]:
        with needs_extra("remote", "URLs"):
            import fsspec

            options = _for_the_web(self._options) if self.is_web else self._options
        try:
            system, path = fsspec.url_to_fs(self._url, **options)
        except ImportError as error:  # fsspec's text names the package.
            problem = f"there is no driver for {harmless(self.protocol)}://"
            raise FastmrError(f"{problem}: {harmless(str(error))}") from None
        return system, path


def _for_the_web(options: dict[str, Any]) -> dict[str, Any]:
    """Ranges are of the bytes as stored, and a download may take any time while it is moving."""
    import aiohttp

    timeout = aiohttp.ClientTimeout(sock_connect=SILENT_SECONDS, sock_read=SILENT_SECONDS)
    return {
        **options,
        "headers": {"Accept-Encoding": "identity", **options.get("headers", {})},
        "client_kwargs": {"timeout": timeout, **options.get("client_kwargs", {})},
    }


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping):
        for name, item in value.items():
            if not any(word in str(name).lower() for word in PLAIN_OPTIONS):
                yield from _strings(item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings(item)
