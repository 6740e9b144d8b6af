"""How Streaming reads its command line, and lists, splits and reads its input."""

import gzip
import random
import zlib

import pytest
from streaming_jobs import LIBRARY, counters

MAP_ONLY = "-mapper cat -reducer NONE"
WHERE = """-mapper 'sh -c "echo $mapreduce_map_input_start+$map_input_length; cat"' -reducer NONE"""


def lines_of(done):
    return b"".join(done.parts).decode().split()


@pytest.mark.parametrize(
    ("inputs", "names"),
    [
        ("in", "a b"),
        ("in/a,in/b -input in/a", "a a b"),
        ("in/a in/b", "a b"),
        ("'in/*'", "a b"),
        ("'{in/{a,x},.old/c}'", "a c"),
        ("'in/[^a]'", "b"),
        ("'*old'/c", "c"),
        ("deep -Dmapred.input.dir.recursive=true", "d"),
        ("empty", ""),
        ("file://HERE/in/a", "a"),
    ],
)
def test_listing(stream, save, tmp_path, inputs, names):
    for path in ["in/a", "in/b", "in/_log", "in/.crc", ".old/c", "deep/er/d", "empty/_SUCCESS"]:
        save(path.rpartition("/")[2], path)
    done = stream(f"-mapper cat -input {inputs.replace('HERE', str(tmp_path))}")
    assert lines_of(done) == names.split()


def test_splits_are_hadoops(stream):
    """A line on a boundary goes to the earlier split, and the last split may be larger."""
    done = stream(WHERE, "aaaa\nbbbb\ncccc\ndddddddddddddddd", {"mapred.max.split.size": 10})
    assert [part.decode().split() for part in done.parts] == [
        ["20+11"],
        ["0+10", "aaaa", "bbbb", "cccc"],
        ["10+10", "dddddddddddddddd"],
    ]


@pytest.mark.parametrize("size", [3, 7])
def test_every_line_is_read_once(stream, size):
    pieces = random.Random(size).choices([b"\r", b"\n", b"\r\n", b"a", b"\xef\xbb\xbf"], k=90)
    text = b"".join(pieces)
    flags = "-mapper 'sed s/^/k=/' -Dstream.map.output.field.separator== --stats"
    done = stream(flags, b"\xef\xbb\xbf" + text, {"mapred.max.split.size": size})
    assert done.parts == [b"".join(b"k\t%s\n" % line for line in text.splitlines())]
    assert counters(done)["MAP_INPUT_RECORDS"] == len(text.splitlines())


@pytest.mark.parametrize(
    ("name", "store"),
    [
        ("a", bytes),
        ("a.GZ", lambda data: gzip.compress(data, 1)),
        ("a.deflate", lambda data: zlib.compress(data[:99]) + zlib.compress(data[99:])),
    ],
)
def test_line_ends_across_blocks(stream, save, name, store):
    save(store(b"\xef\xbb\xbf" + b"x\r\n" * 1_100_000 + b"end"), name)
    assert lines_of(stream(f"-mapper 'wc -lc' -input {name}")) == ["1100001", "2200004"]


def test_a_record_delimiter(stream):
    records = ["x" * (2**20 - 1), "b", "", "-c-"]
    done = stream(MAP_ONLY, "--".join(records), {"textinputformat.record.delimiter": "--"})
    assert done.parts == ["".join(f"{record}\t\n" for record in records).encode()]


def test_an_empty_file_has_a_task_and_a_pipe_can_be_read(stream):
    done = stream("-mapper 'grep -c x' -input /dev/stdin", "", input=b"x\nx", status=1)
    assert "the mapper of input.txt" in done.errors
    assert lines_of(stream("-mapper 'wc -l' -input /dev/stdin", "", input=b"x\nx")) == ["0", "2"]


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-input input.txt", 1, "give -mapper"),
        ("-mapper cat", 1, "give -input"),
        ("-input input.txt -mapper python map.py", 1, "'map.py'; put a whole command in quotes"),
        ("-input input.txt -mapper nowhere.py", 1, "cannot find the program 'nowhere.py'"),
        ("-input cut.gz -mapper cat", 1, "cut.gz: this .gz file is cut short"),
        ("-input cut.deflate -mapper cat", 1, "cut.deflate: this .deflate file is cut short"),
        ("-input input.txt -mapper com.example.MyMapper", 3, "com.example.MyMapper"),
        ("-input missing -mapper cat", 5, "missing: no such file"),
        ("-input 'x*' -mapper cat", 5, "x*: no such file"),
        ("-input _hidden -mapper cat", 5, "start with _ or ."),
        ("-input deep -mapper cat", 5, "input.dir.recursive=true"),
        ("-input hdfs://name/data -mapper cat", 5, "local paths"),
        ("+ -fs local", 1, "'-fs' is not supported"),
        ("+ -mapper wc", 1, "twice"),
        ("+ -D name", 1, "NAME=VALUE"),
        ("+ --memory 1MB", 1, "16MB"),
        ("+ -files missing.py", 2, "missing.py"),
        ("+ -numReduceTasks many", 3, "'many'"),
        ("+ -io typedbytes", 3, "typedbytes"),
        ("+ -partitioner my.Partitioner", 3, "my.Partitioner"),
        ("+ -inputformat org.apache.hadoop.mapred.SequenceFileInputFormat", 3, "SequenceFile"),
        ("+ -Dstream.map.output.field.separator=", 3, "cannot be empty"),
        (
            f"+ -partitioner {LIBRARY}.KeyFieldBasedPartitioner"
            " -Dmapreduce.partition.keypartitioner.options=-k1,x",
            3,
            "'-k1,x'",
        ),
    ],
)
def test_refusals(stream, save, flags, status, message):
    for name in ("input.txt", "_hidden", "deep/er/a"):
        save("a\n", name)
    save(gzip.compress(b"a\n")[:-4], "cut.gz")
    save(zlib.compress(b"a\n")[:-2], "cut.deflate")
    done = stream(flags.replace("+", "-input input.txt -mapper cat"), status=status)
    assert message in done.errors


def test_an_existing_output_is_kept(cli, save):
    old = save("old", "out/part-00000")
    cli("streaming", "-input", save("a"), "-output", "out", "-mapper", "cat", status=4)
    assert old.read_text() == "old"


def test_help(cli):
    assert b"-numReduceTasks" in cli("streaming", "--help").stdout


def test_an_input_that_shrinks_behind_a_full_pipe(stream, save):
    path = save("a line of input\n" * 500_000, "input.txt")
    mapper = f"""'sh -c "head -c 1500000; sleep 0.2; : > {path}; cat"'"""
    done = stream(f"-input input.txt -mapper {mapper}", status=1)
    assert "input.txt: the file was truncated" in done.errors
