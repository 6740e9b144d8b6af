"""Streaming's keys, order and parts, against Hadoop's rules in plain Python."""

import bz2
import gzip
import random
import statistics
import zlib
from collections import Counter
from fractions import Fraction

import pytest
from streaming_jobs import LIBRARY, PYTHON, counters

BY_FIELDS = f"-partitioner {LIBRARY}.KeyFieldBasedPartitioner"
COMPARATOR = {"mapred.output.key.comparator.class": f"{LIBRARY}.KeyFieldBasedComparator"}
SUM = r"""awk '$1 != k && k {print k "\t" n; n = 0} {k = $1; n += $2} END {print k "\t" n}'"""
PIECES = [b"", b"a", b"ab", b"\0", b"\1", b"\x08", b"\xff", b"\xe5\xbc", *map(str.encode, "é张😀.")]


def java_hash(units, code):
    for unit in units:
        code = (31 * code + unit) % 2**32
    return code % 2**31


def signed(data):
    return memoryview(data).cast("b")


def random_pairs(count=500):
    generator = random.Random(count)
    return [(b"".join(generator.choices(PIECES, k=3)), b"%d" % (count - i)) for i in range(count)]


def as_lines(pairs):
    return b"".join(b"%s\t%s\n" % pair for pair in pairs)


def shuffled(pairs, parts, code=lambda key: java_hash(signed(key), 1)):
    in_order = sorted(pairs, key=lambda pair: pair[0])
    return [as_lines(p for p in in_order if code(p[0]) % parts == part) for part in range(parts)]


@pytest.mark.parametrize(
    "flags", ["-reducer cat", "--workers 1", "-combiner cat", "-Dmapred.map.tasks=7 --workers 3"]
)
@pytest.mark.parametrize("parts", [1, 5])
def test_keys_are_sorted_and_values_keep_their_order(stream, flags, parts):
    pairs = random_pairs()
    done = stream(f"-mapper cat {flags} -numReduceTasks {parts}", as_lines(pairs))
    assert done.parts == shuffled(pairs, parts)


@pytest.mark.parametrize(("flags", "parts"), [("-reducer cat", 1), ("-combiner cat", 3)])
def test_beyond_memory(stream, flags, parts):
    generator = random.Random(4)
    pairs = [(b"%d" % generator.randrange(999), b"%090d" % i) for i in range(150_000)]
    codes = {key: java_hash(key, 1) for key in {key for key, _ in pairs}}
    flags += f" -mapper cat -numReduceTasks {parts} --memory 16MB --workers 2 --stats"
    done = stream(flags, as_lines(pairs), {"mapred.max.split.size": "5m"})
    assert done.parts == shuffled(pairs, parts, codes.get)
    assert counters(done)["SPILLS"] > 3


def test_a_combiner_and_the_counters(stream, save):
    save(SUM, "sum.sh")
    data = b"a\t1\nb\t2\na\t3\n" * 50
    done = stream("-mapper cat -combiner sum.sh -reducer sum.sh --stats -Dmapred.map.tasks=2", data)
    assert done.parts == [b"a\t200\nb\t100\n"]
    expected = {"MAP_INPUT_RECORDS": 150, "MAP_OUTPUT_RECORDS": 150, "MAP_OUTPUT_BYTES": 300}
    expected |= {"COMBINE_INPUT_RECORDS": 150, "COMBINE_OUTPUT_RECORDS": 4, "BYTES_READ": 600}
    expected |= {"REDUCE_INPUT_RECORDS": 4, "REDUCE_OUTPUT_RECORDS": 2, "BYTES_WRITTEN": 12}
    assert expected.items() <= counters(done).items()


def test_separators(stream):
    properties = {
        "stream.map.output.field.separator": "::",
        "stream.num.map.output.key.fields": 2,
        "stream.reduce.input.field.separator": "=",
        "stream.reduce.output.field.separator": ":",
        "stream.num.reduce.output.key.fields": 3,
        "mapred.textoutputformat.separator": " | ",
    }
    done = stream("-mapper cat -reducer cat", "b::x::1:2\nb::c\na\n", properties)
    assert done.parts == [b"a= | \nb::c= | \nb::x=1 | 2\n"]


def string_hash(key):
    return java_hash(memoryview(key.decode(errors="replace").encode("utf-16-le")).cast("H"), 0)


def fields_hash(select):
    def code(key):
        return java_hash(signed(select(key.decode(errors="replace").encode().split(b"."))), 0)

    return code


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("unrelated", "", string_hash),
        ("num.key.fields.for.partition", 2, fields_hash(lambda f: b".".join(f[:2]))),
        ("options", "-k2", fields_hash(lambda f: b".".join(f[1:]))),
        ("options", "-k 2,2 -k1,1", fields_hash(lambda f: b"".join(f[1:2] + f[:1]))),
        ("options", "-k1.2,1.4", fields_hash(lambda f: b".".join(f)[1:4])),
    ],
)
def test_the_key_field_partitioner(stream, name, value, code):
    name = name.replace("options", "mapred.text.key.partitioner.options")
    pairs, properties = random_pairs(), {"map.output.key.field.separator": ".", name: value}
    done = stream(f"-mapper cat -numReduceTasks 7 {BY_FIELDS}", as_lines(pairs), properties)
    assert done.parts == shuffled(pairs, 7, code)


@pytest.mark.parametrize(
    ("options", "order"),
    [
        ("-k2,2n", "c b:-1.5 d:x a:9 b:09.0 ab:10"),
        ("-k2,2nr", "ab:10 a:9 b:09.0 d:x b:-1.5 c"),
        ("-r", "d:x c b:09.0 b:-1.5 ab:10 a:9"),
        ("-k1,1r -n -k2", "d:x c b:-1.5 b:09.0 ab:10 a:9"),
        ("-k1.1,1.1 -k2.2r", "ab:10 a:9 b:09.0 b:-1.5 c d:x"),
        ("", "a:9 ab:10 b:-1.5 b:09.0 c d:x"),
    ],
)
def test_the_key_field_comparator(stream, options, order):
    properties = {
        **COMPARATOR,
        "mapreduce.map.output.key.field.separator": ":",
        "mapreduce.partition.keycomparator.options": options,
    }
    keys = ["ab:10", "a:9", "d:x", "c", "b:09.0", "b:-1.5"]
    done = stream("-mapper cat", "".join(f"{key}\tv\t{key}\n" for key in keys), properties)
    assert done.parts[0].decode() == "".join(f"{key}\tv\t{key}\n" for key in order.split())


def test_aggregate(stream):
    generator = random.Random(5)
    longs = [2**63 - 1] * 3 + [-(2**63), 7] + [generator.randrange(-99, 99) for _ in range(50)]
    doubles = ["1e300", "0.1", "-1E300", " 2.5d", "1" * 30 + ".5", "-" + "1" * 30, "1e-999999999"]
    texts = [str(int(generator.paretovariate(0.7))) for _ in range(60_000)]
    groups = {
        "DoubleValueSum:a": (doubles, float(Fraction("3.1"))),
        "DoubleValueSum:b": (["1", "-Infinity", "2"], "-inf"),
        "DoubleValueSum:c": (["1", "-1"], 0.0),
        "DoubleValueSum:d": (["1", "2"], 3.0),
        "LongValueMax:": (longs, max(longs)),
        "LongValueMin:a": (longs, min(longs)),
        "LongValueSum:a": (longs, sum(longs)),
        "LongValueSum:b": (["+5", "007", "１２"], 24),
        "StringValueMax:a": (texts, max(texts)),
        "StringValueMin:a": (texts, min(texts)),
        "UniqValueCount:a": ([*texts, "1\t2", "1\1", ""], len(set(texts)) + 3),
    }
    values = {key: some for key, (some, _) in groups.items()} | {"ValueHistogram:h": texts}
    lines = [f"{key}\t{value}\n" for key, some in values.items() for value in some]
    generator.shuffle(lines)
    done = stream("-mapper cat -reducer aggregate", "".join(lines) + "ValueHistogram:h\t1\t5\n")
    *rows, histogram = done.parts[0].decode().splitlines()
    assert rows == [f"{key.partition(':')[2]}\t{answer}" for key, (_, answer) in groups.items()]
    times = Counter(texts + ["1"] * 5).values()
    measures = len, min, statistics.median_high, max, statistics.mean, statistics.pstdev
    expected = [measure(times) for measure in measures]
    assert list(map(float, histogram.split("\t")[1:])) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    "line",
    ["Sum:k\t1", "k\t1", "LongValueSum:k\t1.5", "LongValueMax:k", "DoubleValueSum:k\t1_0"],
)
def test_aggregate_names_the_key_that_it_cannot_take(stream, line):
    done = stream("-mapper cat -reducer aggregate", line, status=1)
    assert repr(line.split("\t")[0]) in done.errors


@pytest.mark.parametrize(
    ("codec", "suffix", "decompress"),
    [
        ("Gzip", "gz", gzip.decompress),
        ("BZip2", "bz2", bz2.decompress),
        ("Default", "deflate", zlib.decompress),
    ],
)
def test_compressed_parts_can_be_read_again(stream, codec, suffix, decompress):
    properties = {
        "mapred.output.compress": "true",
        "mapred.output.compression.codec": f"org.apache.hadoop.io.compress.{codec}Codec",
    }
    done = stream("-mapper cat -numReduceTasks 2", "a\t1\n", properties)
    assert list(map(decompress, done.parts)) == [b"a\t1\n", b""]
    assert (done.out / f"part-00001.{suffix}").exists()
    assert stream(f"-mapper cat -input {done.out}").parts == [b"a\t1\n"]


def test_lazy_output_and_tuning_properties(stream):
    flags = f"-mapper cat -lazyOutput -reducer {LIBRARY}.IdentityReducer"
    done = stream(flags, "a\n", {"mapreduce.job.reduces": 4, "mapreduce.map.memory.mb": 2048})
    assert done.parts == [b"a\t\n"]


@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_a_programs_line_ends_may_straddle_its_blocks(stream, save, ending):
    save(f"import sys; sys.stdout.buffer.write(b'abc' + (b'x' + {ending!r}) * 600_000)", "many.py")
    done = stream(["-mapper", f"{PYTHON} many.py", "-reducer", "NONE"], "")
    assert done.parts == [b"abc" + b"x\t\n" * 600_000]
