"""What the tests of faults share: inputs that spill, limits for children, and signs of leaks."""

import os
import random
import resource
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from fastmr.engine import settings

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
unsanitized = pytest.mark.skipif(
    "san.so" in os.environ.get("LD_PRELOAD", ""), reason="a sanitizer has its own use for memory"
)

TINY = {"memory": "1MB", "workers": 2}


def allow_tiny_budgets(patch=setattr):
    """With TINY, a megabyte of input goes through what gigabytes do under a real budget."""
    patch(settings, "LEAST_MEMORY", 1)
    patch(settings, "MEMORY_PER_WORKER", 1)


def table(rows, keys):
    """Lines of a key and a number. Keys of up to 40 bytes come in random order."""
    pick = random.Random(rows).randrange
    numbers = (pick(keys) for _ in range(rows))
    return "".join(f"{'k' * (n % 35)}{n}\t{pick(-50, 1000)}\n" for n in numbers)


def word_counts(text):
    return sorted(Counter(text.split()).items())


def tsv(pairs):
    return "".join(f"{key}\t{value}\n" for key, value in pairs)


def contents(folder):
    """Everything below a folder, hidden or not."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def limited(name, value):
    """A `preexec_fn` that works as ulimit does."""
    return lambda: resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))


def python(script, *words, **options):
    """Run a script that can import this module, and return what it prints."""
    start = f"import sys; sys.path.append({os.path.dirname(__file__)!r})\n"
    command = [sys.executable, "-c", start + script, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_open_in(folder, pid="self"):
    """Paths in /proc that lead to open files, even to those that have no name."""
    links = (f"/proc/{pid}/fd/{name}" for name in os.listdir(f"/proc/{pid}/fd"))
    return [link for link in links if os.path.realpath(link).startswith(f"{folder}/")]


def together(work, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(work, items))


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return outcome
