"""What a terminal shows: the table of --top, and the progress of a long job."""

import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress

SLOW = """\
import sys, time, fastmr as fm

def slow(line):
    time.sleep(1.2)
    while sys.stderr.isatty() and "rich.filesize" not in sys.modules:  # The display needs it.
        time.sleep(0.1)
    time.sleep(0.3)
    yield line, 1

job = fm.Job(slow, fm.Sum())
"""


def on_terminal(*words, columns=40, typed=b""):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    command, shown = [sys.executable, "-m", "fastmr", *map(str, words)], b""
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(command, env={**os.environ, "TERM": "xterm"}, **streams):
        os.close(theirs)
        os.write(ours, typed)
        with open(ours, "rb", 0) as terminal, suppress(OSError):  # Linux ends it with an error.
            while more := terminal.read(4096):
                shown += more
    return shown.decode().replace("\r\n", "\n")


def test_top_draws_an_aligned_table(save):
    path = save(f"大学\t100\na\x1b[2J\t52.5\n{'long' * 20}\t1\nowed\t-20\n")
    assert on_terminal("total", path, "--top", 9).splitlines() == [
        r"大学                   100    ██████████",
        r"a\x1b[2J                52.5  █████▎",
        r"longlonglonglonglong…    1    ▏",
        r"owed                   -20    ░░",
    ]


def test_top_of_keys_alone_or_of_nothing(save):
    script = save("import fastmr as fm\njob = fm.Job(fm.Lines())", "a.py")
    assert on_terminal("run", script, save("b\na\n"), "--top", 1) == "a\n"
    assert on_terminal("wordcount", save(""), "--top", 1) == ""


def test_a_terminal_is_not_waited_on_for_input():
    assert "give an INPUT" in on_terminal("wordcount")


def test_progress_is_shown_on_a_terminal_and_then_cleared(save):
    shown = on_terminal("run", save(SLOW, "a.py"), save("a\n"), columns=100)
    assert "mapping  0 bytes of 2 bytes" in shown
    assert shown.endswith("\x1b[2Ka\t1\n")


def test_progress_leaves_a_debuggers_prompt_alone(save):
    script = "import fastmr as fm\njob = fm.Job(lambda line: breakpoint() or [(line, 1)])"
    typed = b"import time; time.sleep(1.4); print(6 * 7)\ncontinue\n"
    shown = on_terminal("run", save(script, "a.py"), save("a\n"), typed=typed)
    assert "\n42\n" in shown.replace("(Pdb) ", "")
    assert "mapping" not in shown
    assert shown.endswith("a\t1\n")


def test_progress_is_not_shown_in_a_pipe(cli, save):
    assert cli("run", save(SLOW, "a.py"), save("a\n")).errors == ""
