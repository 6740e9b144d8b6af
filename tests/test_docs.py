"""Every `python` and `console` block in the README and the docs, run page by page.

A page runs in a copy of examples/, and its Python blocks share their names. Expected output may
hold `...` for any text, and one kind of white space stands for another.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(python|console)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    programs = tmp_path / "bin"
    programs.mkdir()
    for name, words in {"python": "", "fastmr": "-m fastmr"}.items():
        (programs / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {words} "$@"')
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs), prepend=os.pathsep)
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))


def run_console(text, where):
    assert text.startswith("$ "), f"{where}: a console block starts with a command"
    for command, expected in COMMAND.findall(text):
        done = subprocess.run(
            command, shell=True, input="", capture_output=True, encoding="utf-8", timeout=120
        )
        assert done.returncode == 0, f"{where}: {command}\n{done.stderr}"
        assert doctest.OutputChecker().check_output(expected, done.stdout, FLAGS), (
            f"{where}: {command}\nexpected:\n{expected}got:\n{done.stdout}"
        )


def run_python(text, page, line, names):
    if not text.startswith(">>>"):
        exec(compile("\n" * line + text, page, "exec"), names)
        return
    test = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), line)
    test.globs, report = names, []
    doctest.DocTestRunner(verbose=False, optionflags=FLAGS).run(
        test, out=report.append, clear_globs=False
    )
    assert not report, "".join(report)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, scratch):
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        line = text.count("\n", 0, block.start(2))
        if block[1] == "console":
            run_console(block[2], f"{page.name}, line {line}")
        else:
            run_python(block[2], page, line, names)
