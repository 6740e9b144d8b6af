"""Compile the kernels. Everything else about the package is in pyproject.toml."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SOURCE = Path("src")
KERNELS = SOURCE / "fastmr" / "_kernels"
JOBS = os.cpu_count() or 1

# CFLAGS replaces Python's own optimisation flags, so they are set here.
FLAGS = ["-O3", "-fno-strict-aliasing", "-fwrapv", "-Wno-unused-function", "-Wno-sign-compare"]
if "-g" not in os.environ.get("CFLAGS", "").split():
    FLAGS.append("-g0")

DIRECTIVES = {
    "language_level": 3,
    "auto_pickle": False,
    "autotestdict": False,
    "binding": False,
    "cdivision": True,
}

extensions = [
    Extension(
        ".".join(path.relative_to(SOURCE).with_suffix("").parts),
        [str(path)],
        include_dirs=[str(KERNELS)],
        depends=[str(header) for header in KERNELS.glob("*.h")],
        extra_compile_args=FLAGS,
    )
    for path in sorted(SOURCE.rglob("*.pyx"))
]

if __name__ == "__main__":  # Cython's worker processes may import this file.
    setup(
        ext_modules=cythonize(
            extensions,
            build_dir="build",
            include_path=[str(SOURCE)],
            compiler_directives=DIRECTIVES,
            nthreads=JOBS,
        ),
        options={"build_ext": {"parallel": JOBS}},
    )
