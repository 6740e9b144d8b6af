"""The conformance cases: what real Hadoop wrote for each input."""

import json
from pathlib import Path

import pytest

CASES = sorted(path.parent for path in (Path(__file__).parent / "cases").glob("*/case.json"))


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir())}


def with_numbers(files):
    rows = {
        name: [line.rpartition(b"\t") for line in data.splitlines()] for name, data in files.items()
    }
    return {name: [(key, float(value)) for key, _, value in some] for name, some in rows.items()}


COMPARISONS = {
    "bytes": lambda files: files,
    "numbers": with_numbers,
    "joined": lambda files: b"".join(files.values()),
    "lines": lambda files: sorted(b"".join(files.values()).split(b"\n")),
}


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_case(folder, cli, tmp_path):
    case, out = json.loads((folder / "case.json").read_text("utf-8")), tmp_path / "out"
    words = [out if word == "OUT" else word for word in case["args"]]
    done = cli(*words, cwd=folder, status=1 if "error" in case else 0)
    if "error" in case:
        assert [word for word in case["error"] if word not in done.errors] == []
        assert list(tmp_path.iterdir()) == []
    else:
        view = COMPARISONS[case["compare"]]
        assert view(contents(out)) == view(contents(folder / "expected"))
