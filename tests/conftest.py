import itertools
import shlex
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "fuzz", settings.get_profile("quick"), derandomize=False, max_examples=5000
)
settings.load_profile("quick")


@pytest.fixture
def cli(tmp_path):
    """Run the command in the test's folder. It must end with `status`, and show no traceback."""

    def run(*words, status=0, cwd=tmp_path, input=b"", **options):
        command = [sys.executable, "-m", "fastmr", *map(str, words)]
        done = subprocess.run(
            command, cwd=cwd, input=input, capture_output=True, timeout=120, **options
        )
        done.errors = done.stderr.decode()
        assert done.returncode == status, done.errors
        assert "/fastmr/" not in done.errors or "Traceback" not in done.errors, done.errors
        return done

    return run


@pytest.fixture
def save(tmp_path):
    """Write text or bytes into the test's folder, and return the path."""

    def write(content, name="input.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def spills(tmp_path, monkeypatch):
    """A folder to give as `tmp`. Budgets may be as small as `trials.TINY`."""
    from trials import allow_tiny_budgets

    allow_tiny_budgets(monkeypatch.setattr)
    (tmp_path / "spills").mkdir()
    return tmp_path / "spills"


@pytest.fixture
def stream(cli, save, tmp_path):
    """Run a Streaming job into a new folder. Its `parts` are their bytes, in order."""
    numbers = itertools.count()

    def run(flags, data=None, properties=(), status=0, **options):
        out = tmp_path / f"out{next(numbers)}"
        words = shlex.split(flags) if isinstance(flags, str) else list(flags)
        words += [f"-D{name}={value}" for name, value in dict(properties).items()]
        if data is not None:
            words += ["-input", save(data).name]
        (tmp_path / "tmp").mkdir(exist_ok=True)
        done = cli("streaming", *words, "-output", out, "--tmp", "tmp", status=status, **options)
        assert (out / "_SUCCESS").exists() if status == 0 else not out.exists()
        assert [*tmp_path.glob("tmp/*"), *tmp_path.glob(".fastmr*")] == []
        done.out, done.parts = out, [path.read_bytes() for path in sorted(out.glob("part-*"))]
        return done

    return run
