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
