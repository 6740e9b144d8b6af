"""The command's help, wrong usage, exit status and shared options."""

import os
import re
import subprocess
import sys

import pytest

import fastmr as fm

COMMANDS = ["wordcount", "number", "average", "total", "count", "sort", "run"]


def test_the_overview(cli):
    listed = re.findall(r"^  ([a-z]+)  ", cli("--help").stdout.decode(), re.MULTILINE)
    assert listed == [*COMMANDS, "streaming"]
    assert cli("--version").stdout.decode() == f"fastmr {fm.__version__}\n"
    assert "wordcount" in cli(status=2).errors


@pytest.mark.parametrize("command", COMMANDS)
def test_each_commands_help_shows_an_example(cli, command):
    assert f"example:\n  fastmr {command} " in cli(command, "--help").stdout.decode()


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("wordcuont input.txt", "wordcount"),
        ("wordcount input.txt --lowr", "--lowr"),
        ("wordcount input.txt --top 0", "from 1 up"),
        ("wordcount input.txt --memory lots", "512MB"),
        ("wordcount input.txt --memory 1MB", "16MB"),
        ("wordcount input.txt --encoding klingon", "klingon"),
        ("wordcount input.txt --parts 2", "-o"),
        ("wordcount input.txt -o out.parquet.gz", "compresses itself"),
        ("total input.txt -k 0", "counted from 1"),
        ("total input.txt -k name --no-header", "give a position"),
        ("count input.txt --sep ,", "give -k"),
        ("run", "SCRIPT"),
    ],
)
def test_wrong_usage(cli, save, words, advice):
    save("a 1\n")
    done = cli(*words.split(), status=2)
    assert (advice in done.errors.splitlines()[-1], done.stdout) == (True, b"")


def test_a_failed_job_writes_nothing_and_keeps_earlier_output(cli, save):
    earlier = save("earlier", "out.tsv")
    assert "absent.txt" in cli("wordcount", "absent.txt", status=1).errors
    assert "--overwrite" in cli("total", "-o", earlier, input=b"a 1\n", status=1).errors
    assert (
        "line 2"
        in cli("total", "-o", earlier, "--overwrite", input=b"a 1\nb 2x\n", status=1).errors
    )
    assert earlier.read_text() == "earlier"


def test_results_go_to_standard_output_and_all_else_to_standard_error(cli):
    words = "total - --on-bad skip --top 2 --stats"
    done = cli(*words.split(), input=b"a 9\nb 100\nc 1x\nd 10\n")
    assert done.stdout == b"b\t100\nd\t10\n"
    assert done.errors.startswith("fastmr: passed over 1 bad record\n")
    assert re.search(r"^REDUCE_INPUT_GROUPS +3$", done.errors, re.MULTILINE)


def test_the_locale_changes_nothing(cli, save):
    save("import fastmr as fm\njob = fm.Job(fm.Batch(lambda ls: ls[0].split()), fm.Sum())", "a.py")
    plain = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for words in (["wordcount"], ["run", "a.py"]):
        done = cli(*words, input="大学 é a 大学 Z".encode(), env=plain)
        assert done.stdout.decode() == "Z\t1\na\t1\né\t1\n大学\t2\n"


def test_a_closed_pipe_ends_quietly(save):
    command = [
        sys.executable,
        "-m",
        "fastmr",
        "wordcount",
        save(" ".join(map(str, range(100_000)))),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"0\t1\n"
        child.stdout.close()
        assert (child.stderr.read(), child.wait()) == (b"", 0)


TWO_JOBS = "import fastmr as fm\nwords = fm.WordCount()\nnumbers = fm.NumberWords()\n"


def test_run_finds_the_job(cli, save):
    save(TWO_JOBS, "a.py")
    assert cli("run", "a.py:numbers", input=b"x x").stdout == b"1\tx\n"
    save(TWO_JOBS + "job = words", "a.py")
    assert cli("run", "a.py", input=b"x x").stdout == b"x\t2\n"


@pytest.mark.parametrize(
    ("script", "name", "advice"),
    [
        ("", "absent.py", "cannot read absent.py"),
        ("", "a.py", "defines no Job"),
        (TWO_JOBS, "a.py", "one of words, numbers"),
        ("def broken(:", "a.py", "SyntaxError"),
        ("import fastmr\njob = fastmr.Job(len, fastmr.Sum)", "a.py", "write Sum()"),
        ("import fastmr\njob = fastmr.Job(lambda x: 1 / 0)", "a.py", 'File "a.py", line 2'),
        (
            "import fastmr\njob = fastmr.Job(lambda x: [(x, {})])",
            "a.py --ranked",
            "cannot be ranked",
        ),
    ],
    ids=range(7),
)
def test_run_explains_what_is_wrong_with_a_script(cli, save, script, name, advice):
    save(script, "a.py")
    assert advice in cli("run", *name.split(), input=b"x", status=1).errors
