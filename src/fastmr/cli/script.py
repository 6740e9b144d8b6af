"""Find the Job in a user's script."""

from __future__ import annotations

import os
import sys

from fastmr.context import SCRIPT_MODULE
from fastmr.errors import FastmrError, excerpt, harmless
from fastmr.job import Job
from fastmr.mappers.functions import user_code


def load_job(spec: str) -> Job:
    """`spec` is SCRIPT.py or SCRIPT.py:NAME."""
    path, _, name = (
        (spec, "", "") if os.path.exists(spec) or ":" not in spec else spec.rpartition(":")
    )
    jobs = {key: value for key, value in _run(path).items() if isinstance(value, Job)}
    name = name or (next(iter(jobs)) if len(jobs) == 1 else "job")
    if name in jobs:
        return jobs[name]
    if not jobs:
        raise FastmrError(f"{harmless(path)} defines no Job: add job = fastmr.Job(mapper, reducer)")
    raise FastmrError(
        f"{harmless(path)} has no Job named {excerpt(name)}: "
        f"give {harmless(path)}:NAME with one of {', '.join(jobs)}"
    )


def _run(path: str) -> dict[str, object]:
    import cloudpickle

    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise FastmrError(f"cannot read {harmless(path)}: {error.strerror}") from None
    module = sys.modules[SCRIPT_MODULE] = type(sys)(SCRIPT_MODULE)
    module.__file__ = path
    cloudpickle.register_pickle_by_value(module)
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    sys.argv = [path]
    with user_code("the script", lambda: "to load", None):
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    return vars(module)
