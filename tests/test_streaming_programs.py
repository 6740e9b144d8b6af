"""How Streaming's programs are found, run, heard and ended."""

import json
import os
import select
import shlex
import shutil
import signal
import subprocess
import sys

import pytest
from streaming_jobs import PYTHON, counters
from trials import limited, wait_for

LARGE = b"0123456789abcde\n" * 300_000  # Far more than the pipes hold.


def script(save, text, name="task.sh"):
    save(f"#!/bin/sh\n{text}\n", name)
    return name


def test_words_are_split_as_by_hadoop(stream):
    command = r"""printf '%s|' a"b c"d '' $HOME "it's" x\ y > *"""
    assert stream(["-mapper", command], "").parts == [b"a|b c|d|$HOME|it's|x\\|y|>|*|\t\n"]


@pytest.mark.parametrize(
    "flags",
    [
        "-mapper map.sh -file ../jobs/map.sh",
        "-mapper ./other -files ../jobs/map.sh#other",
        "-mapper 'sh jobs/map.sh' -files ../jobs",
        "-mapper lib/map.sh -archives ../jobs.zip#lib",
        "-mapper jobs.tar.gz/map.sh -archives ../jobs.tar.gz",
        "-mapper ../jobs/map.sh",
        "-mapper 'sh ../jobs/map.sh'",
        "-mapper src/map.sh",
        """-mapper 'sh -c "cat|sh src/map.sh"'""",
    ],
)
def test_scripts_are_found(cli, save, tmp_path, flags):
    for name in ("jobs/map.sh", "here/src/map.sh"):
        save("#!/bin/sh\r\ntr a b", name)
    for kind in ("zip", "gztar"):
        shutil.make_archive(tmp_path / "jobs", kind, tmp_path / "jobs")
    words = shlex.split(flags)
    cli("streaming", *words, "-input", save("a"), "-output", "../out", cwd=tmp_path / "here")
    assert (tmp_path / "out/part-00000").read_text() == "b\t\n"
    assert not os.access(tmp_path / "jobs/map.sh", os.X_OK)


def test_tasks_run_together_in_folders_of_their_own(stream, save, tmp_path):
    """Each waits for the other, with a file of the same name in its folder."""
    os.mkfifo(tmp_path / "meeting")
    meet = f"if grep -q a mine; then cat {tmp_path}/meeting; else : > {tmp_path}/meeting; fi"
    name = script(save, f"cat > mine; {meet}; cat mine words")
    save("a\n", "in/a"), save("b\n", "in/b"), save("w\n", "data/words")
    done = stream(f"-input in -mapper {name} -reducer NONE -file data/words --workers 2")
    assert done.parts == [b"a\t\nw\t\n", b"b\t\nw\t\n"]


def test_the_environment(stream, save, tmp_path):
    save("import json, os, sys; print(sys.stdin.read(), json.dumps(dict(os.environ)))", "env.py")
    show = f"{PYTHON} env.py"
    flags = ["-mapper", show, "-reducer", show, "-cmdenv", "A=b=c D=", "-jobconf", "my.own-name=1"]
    done = stream(flags, "", {"mapred.job.name": "demo"})
    mapper, reducer = map(json.loads, done.parts[0].splitlines())
    shared = {"A": "b=c", "D": "", "my_own_name": "1", "mapreduce_job_name": "demo"}
    shared |= {"mapred_reduce_tasks": "1", "mapreduce_job_id": mapper["mapred_job_id"]}
    assert shared.items() <= mapper.items() & reducer.items()
    assert mapper["map_input_file"] == f"file:{tmp_path.resolve()}/input.txt"
    assert (mapper["mapreduce_task_ismap"], reducer["mapred_task_is_map"]) == ("true", "false")
    assert reducer["mapreduce_task_id"].endswith("_r_000000")
    assert "mapreduce_map_input_file" not in reducer


def test_reports(stream, save):
    lines = ["counter:G,N,5", "counter:G,N,-2", "counter:G,N", "status:one", "status:two"]
    text = "".join(f"reporter:{line}\\n" for line in lines) + r"plain \033[2J \377"
    name = script(save, f"printf '{text}' >&2")
    errors = stream(f"-mapper {name} --stats", "").errors.splitlines()
    assert errors[-1].split() == ["G:", "N", "3"]
    assert sorted(errors[:3]) == [
        "fastmr: passed over reporter:counter:G,N; write GROUP,NAME,AMOUNT",
        "fastmr: the mapper of input.txt: two",
        r"plain \x1b[2J \xff",
    ]


def test_floods_cause_no_deadlock(stream, save):
    flood = "yes reporter:counter:G,N,1 | head -n 100000 >&2; yes | head -n 1000000"
    name = script(save, f"{flood}; wc -l")
    done = stream(f"-mapper {name} -reducer {name}", LARGE)
    assert done.parts[0].split() == [b"y"] * 1_000_000 + [b"1000001"]
    assert counters(done) == {"G: N": 200_000}


@pytest.mark.parametrize("flags", ["-mapper 'head -n 1'", "-mapper cat -reducer 'head -n 1'"])
def test_a_program_that_stops_reading(stream, flags):
    first = [b"0123456789abcde\t\n"]
    assert "stopped reading" in stream(flags, LARGE, status=1).errors
    assert stream(flags, LARGE, {"stream.non.zero.exit.is.failure": "false"}).parts == first
    assert stream(flags, LARGE[:500_000]).parts == first


def test_a_program_may_close_its_output_first(stream, save):
    name = script(save, "echo a; exec >&- 2>&-; cat > /dev/null")
    assert stream(f"-mapper {name}", LARGE).parts == [b"a\t\n"]


@pytest.mark.parametrize(
    ("flags", "task"),
    [
        ("-mapper", "the mapper of input.txt"),
        ("-reducer NONE -mapper", "the mapper of input.txt"),
        ("-mapper cat -combiner", "the combiner of input.txt"),
        ("-mapper cat -reducer", "the reducer of part-00000"),
    ],
)
def test_a_failure_is_explained(stream, save, flags, task):
    name = script(save, "echo partial; seq 5000 >&2; echo reporter:status:tired >&2; exit 7")
    report = stream(f"{flags} {name}", "a", status=1).errors.partition("fastmr: ")[2]
    assert report.startswith(
        f"{task}, 'task.sh', failed with exit status 7\nIts last status: tired"
    )
    assert report.endswith("  4999\n  5000\n")
    assert len(report) < 5000


def test_exit_statuses(stream, save):
    assert "signal 9" in stream(["-mapper", script(save, "kill -9 $$")], "a", status=1).errors
    assert stream("-mapper 'grep b' -Dstream.non.zero.exit.is.failure=false", "a").parts == [b""]


def test_long_lines(stream):
    flags, longest = "-mapper cat -reducer cat --memory 16MB", b"k\t" + b"x" * (2**21 - 2)
    assert stream(flags, b"z\n" + longest).parts == [longest + b"\nz\t\n"]
    assert "raise --memory" in stream(flags, longest + b"xxx", status=1).errors


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        (signal.SIGINT, 6),
        (signal.SIGTERM, -signal.SIGTERM),
        (signal.SIGKILL, -signal.SIGKILL),
        ("exit 1", 1),
        ("exit 0", 0),
    ],
)
@pytest.mark.parametrize("role", ["-mapper", "-mapper cat -numReduceTasks 2 -reducer"])
def test_nothing_outlives_the_job(save, tmp_path, role, ending, status):
    """Programs and their children hold a named pipe open, so it ends once they are all gone."""
    os.mkfifo(alive := tmp_path / "alive")
    watch, held = os.open(alive, os.O_RDONLY | os.O_NONBLOCK), os.open(alive, os.O_WRONLY)
    ends = ending if isinstance(ending, str) else "wait"
    name = script(
        save,
        f"""trap '' INT TERM HUP; exec 3> {alive}; sleep 100 > /dev/null &
        : > {tmp_path}/started$mapred_task_partition
        until [ -e {tmp_path}/go ]; do sleep 0.01; done
        if [ $mapred_task_partition = 0 ] || [ {status} = 0 ]; then {ends}; fi; wait""",
    )
    save("a\n", "in/a"), save("b\n", "in/b"), (tmp_path / "tmp").mkdir()
    words = f"-m fastmr streaming -input in -output out --tmp tmp --workers 2 {role} {name}"
    with subprocess.Popen([sys.executable, *words.split()], cwd=tmp_path) as job:
        try:
            wait_for(lambda: job.poll() is not None or len(list(tmp_path.glob("started*"))) == 2)
            os.close(held)
            save("", "go")
            if not isinstance(ending, str):
                job.send_signal(ending)
            assert job.wait(30) == status
        finally:
            job.kill()
    wait_for(lambda: select.select([watch], [], [], 0)[0] and not os.listdir(tmp_path / "tmp"), 30)
    assert os.read(watch, 1) == b""
    os.close(watch)
    assert (tmp_path / "out").exists() == (status == 0)
    assert ending == signal.SIGKILL or not list(tmp_path.glob(".fastmr*"))


def test_few_descriptors(stream):
    flags = "-mapper cat -combiner cat -reducer cat -Dmapred.map.tasks=8 --workers 8"
    done = stream(f"{flags} -numReduceTasks 5", LARGE, preexec_fn=limited("NOFILE", 32))
    assert b"".join(done.parts) == LARGE.replace(b"\n", b"\t\n")
