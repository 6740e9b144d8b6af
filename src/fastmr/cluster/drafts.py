"""Have a cluster's workers write the parts of a folder.

A task may run more than once, and one that was given up may still be writing. So each attempt
writes a draft of its own, and the client accepts one draft for each part.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial

from fastmr.cluster.calls import Cluster
from fastmr.cluster.keeper import here
from fastmr.engine.dataset import Dataset
from fastmr.engine.progress import Progress
from fastmr.engine.sections import Section
from fastmr.engine.settings import Settings
from fastmr.errors import FastmrError, harmless
from fastmr.ledger import Ledger
from fastmr.outputs.writing import Folder, Writer


def write_on_workers(
    cluster: Cluster,
    data: Dataset,
    bounds: Mapping[str, tuple[bytes, bytes | None]],
    folder: Folder,
    new_writer: Callable[[Dataset], Writer],
    progress: Progress,
) -> int:
    """Returns the size of all parts."""
    parts, total = {name: data.section(*keys) for name, keys in bounds.items()}, 0
    with folder.drafts() as drafts:
        work = partial(_write, drafts, new_writer, cluster.settings)
        works = (partial(work, part) for part in parts.values())
        with closing(cluster.results("write", works)) as written:
            for (draft, size), name in zip(written, parts, strict=True):
                folder.accept(draft, name)
                progress.advance(parts[name].size)
                total += size
    return total


def _write(
    drafts: Folder, new_writer: Callable[[Dataset], Writer], settings: Settings, part: Section
) -> tuple[str, int]:
    writer = new_writer(Dataset(part.form, part.runs, here(settings), Ledger()))
    draft = os.urandom(8).hex()
    try:
        with drafts.create(draft) as file:
            writer.write(file, part.low, part.high)
    except OSError as error:
        raise FastmrError(
            f"a worker cannot write to the output folder: {harmless(str(error.strerror))}; "
            "give a URL, or a folder that all workers have under the same path"
        ) from None
    return draft, writer.size
