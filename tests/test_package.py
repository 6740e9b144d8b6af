"""The package as a whole: what importing it costs, and which way its imports point."""

import ast
import subprocess
import sys
from pathlib import Path

import fastmr

LAYERS = """__main__ cli streaming __init__ jobs job result cluster chaining outputs engine mappers
    reducers readers inputs tables libraries threads context value tuples ledger _core _kernels
    system errors"""


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "fastmr":
            parts = node.module.split(".")[1:2] or [name.name for name in node.names]
            yield from (part for part in parts if part != "__version__")


def test_imports_point_down():
    root, depth = Path(fastmr.__file__).parent, LAYERS.split().index
    upward = [
        (str(path), part)
        for path in root.rglob("*.py")
        for part in imported_parts(path)
        if depth(part) < depth(path.relative_to(root).parts[0].removesuffix(".py"))
    ]
    assert upward == []


def test_importing_loads_no_other_package():
    program = "import sys; old = {*sys.modules}; from fastmr import *; print(*{*sys.modules} - old)"
    names = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    packages = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
    assert {name for name in packages if "cython" not in name} == {"fastmr"}
