"""`fastmr sort`, against Python's stable sort and, where there is one, GNU sort."""

import csv
import io
import os
import random
import re
import subprocess
from decimal import Decimal
from fractions import Fraction

import pytest

import fastmr as fm

NUMBERS = [
    *["0", "-0", "0.0", "-", "", ".", "007", "7", "7.0", "7.", ".5", "0.50", "-.5", "+3", "1e3"],
    *["0.05", "0.001", "10", "100", "-10", "-9.99", "-100", "1,000", "abc", "12ab", "--1", " 8"],
    *["9" * 123, "9" * 124, "1" + "0" * 124, "1" + "0" * 300, "-" + "9" * 124, "-1" + "0" * 300],
    *["18446744073709551616", "18446744073709551617", "0.1" + "0" * 40 + "1"],
]
ODD_LINES = [b"", b"\0", b"\1", b"\2", b"a", b"a\0", b"a\1", b"a\r", b"\xff", b"\xfe\xff", b"\t9"]
FLAGS = ["", "-n", "-r", "-u", "-nr", "-nu", "-ru", "-nru"]


def as_number(text):
    sign, whole, fraction = re.match(rb"[ \t]*(-?)(\d*)(?:\.(\d*))?", text).groups(b"")
    return Fraction(f"{sign.decode()}0{whole.decode()}.{fraction.decode()}0")


def reference(lines, flags, field=lambda line: line):
    def key(line):
        return as_number(field(line)) if "n" in flags else field(line)

    if "u" in flags:
        lines = {key(line): line for line in reversed(lines)}.values()
    return b"".join(line + b"\n" for line in sorted(lines, key=key, reverse="r" in flags))


def mixed_lines():
    return random.Random(1).choices([*(text.encode() for text in NUMBERS), *ODD_LINES], k=400)


@pytest.mark.parametrize("flags", FLAGS)
def test_whole_lines(cli, flags):
    lines = [*mixed_lines(), b"last"]
    assert cli("sort", *flags.split(), input=b"\n".join(lines)).stdout == reference(lines, flags)


@pytest.mark.parametrize("flags", FLAGS)
def test_the_reference_is_gnu_sort(flags):
    if b"GNU" not in subprocess.run(["sort", "--version"], capture_output=True).stdout:
        pytest.skip("needs GNU sort")
    lines, environment = mixed_lines(), {**os.environ, "LC_ALL": "C"}
    command = ["sort", "-s", *flags.split()]
    theirs = subprocess.check_output(command, input=b"\n".join([*lines, b""]), env=environment)
    assert theirs == reference(lines, flags)


@pytest.mark.parametrize("flags", FLAGS)
def test_a_field_is_stable_and_undecoded(cli, save, flags):
    spelled = (b"+3", b"1e3", b"1,000", b"--1")
    keys = [line for line in mixed_lines() if line == line.strip() and line not in spelled]
    lines = [b"row \xe9%d\t%s\tend\r" % row for row in enumerate(keys)] + [b"short"]
    done = cli("sort", "-k", 2, *flags.split(), save(b"\n".join(lines)))
    assert done.stdout == reference(lines, flags, lambda line: (line + b"\t").split(b"\t")[1])


SPELLINGS = {
    "Python's": lambda value: repr(float(value)),
    "exponent": lambda value: f"{value:e}",
    "signed": lambda value: f"{value:+f}",
    "thousands": lambda value: f"{value:,f}",
    "decimal comma": lambda value: f"{value:f}".replace(".", ","),
    "German": lambda value: f"{value:,f}".translate(str.maketrans(".,", ",.")),
    "French": lambda value: f"{value:,f}".translate(str.maketrans(".,-", ",\u202f\u2212")),
    "Swiss": lambda value: f"{value:,f}".replace(",", "'"),
    "full width": lambda value: f"{value:f}".translate({c: c + 0xFEE0 for c in range(45, 58)}),
    "with a unit": lambda value: f"{value:,f} kg",
}


@pytest.mark.parametrize("sep", [",", ";", "\t"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_field_in_any_spelling_of_a_number(cli, save, spelling, sep):
    chance = random.Random(4)
    values = [
        Decimal(chance.randrange(-(10**digits), 10**digits)).scaleb(chance.randint(-24, 12))
        for digits in chance.choices(range(1, 14), k=500)
    ]

    def as_text(values):
        rows = [(i, SPELLINGS[spelling](value)) for i, value in values]
        csv.writer(text := io.StringIO(), delimiter=sep).writerows([("id", "mass"), *rows])
        return text.getvalue()

    done = cli("sort", "-k", "mass", "-n", save(as_text(enumerate(values)), "rows.csv"))
    assert done.stdout.decode() == as_text(sorted(enumerate(values), key=lambda row: row[1]))


def test_a_row_whose_number_is_spoilt_can_be_skipped(cli):
    done = cli("sort", "-nk2", "--on-bad", "skip", input=b"a\t7\nb\t$5\nc\t6\n")
    assert done.stdout == b"c\t6\na\t7\n"
    assert "line 2: '$5' is not a number" in done.errors


def test_a_mark_in_doubt_far_down_is_refused(cli):
    done = cli("sort", "-nk2", "--sep", ";", input=b"a;7\n" * 50_000 + b"b;1.234\n", status=1)
    assert "line 50001: the mark in '1.234' may set off" in done.errors


@pytest.mark.parametrize("flags", ["-nr", "-u"])
def test_beyond_memory(cli, save, flags):
    generator = random.Random(2)
    lines = [b"%060d %d" % (i, generator.randrange(30_000)) for i in range(200_000)]
    path = save(b"\n".join(lines))
    done = cli("sort", "-k2", flags, path, "--memory", "16MB", "--workers", 2, "--stats")
    if flags == "-u":
        assert done.stdout == reference(lines, flags, lambda line: line[61:])
    else:
        assert done.stdout.splitlines() == sorted(lines, key=lambda line: -int(line[61:]))
    assert "SPILLS" in done.errors


@pytest.mark.parametrize(
    ("words", "text", "expected"),
    [
        ("-k2", "  x  b\ny\u3000a\nz\n", "z\ny\u3000a\n  x  b\n"),
        ("-k2 -n", "x 10\r\ny 9\r\n", "y 9\r\nx 10\r\n"),
        ("-k2 -nu", "x\t7,5\ny\t7,2\nz\t7,50\n", "y\t7,2\nx\t7,5\n"),
        ("-k2 -n --decimal .", "x\t1,234\ny\t5\n", "y\t5\nx\t1,234\n"),
        ("-k2 -n --decimal ,", "x\t5\ny\t1,234\n", "y\t1,234\nx\t5\n"),
        ("-k2 -n", "x 45%\ny 10.0.0.1\nz 9:30\n", "z 9:30\ny 10.0.0.1\nx 45%\n"),
        ("-k2 -u", "x\ta\r\ny\ta\n", "x\ta\r\n"),
        ("-k2 --sep ::", "a::z:a::1\nb::z\nc:y\n", "c:y\nb::z\na::z:a::1\n"),
        ("-k2 -k1", "b 1\na 10\na 1\n", "a 1\nb 1\na 10\n"),
        ("-k2 -k1 -r", "b 1\na 10\na 1\n", "a 10\nb 1\na 1\n"),
        ("-k1", "\ufeffa\nb\n", "\ufeffa\nb\n"),
        ("-k1 --header -r", "a\nb\nc\n", "a\nc\nb\n"),
        ("-k1 --header -u", "a\n\nb\na\n", "a\n\na\nb\n"),
        ("-k N -n", "\ufeffReport\n\nid;n\n1;10\n2;9\n", "\ufeffReport\n\nid;n\n2;9\n1;10\n"),
        ("-k n", "id,n", "id,n\n"),
        ("-k n", "", ""),
    ],
)
def test_layouts(cli, words, text, expected):
    assert cli("sort", *words.split(), input=text.encode()).stdout.decode() == expected


def test_quoted_rows_stay_whole_across_splits(cli, save):
    generator = random.Random(3)
    cells = ["a", "b,c", 'say "x"', "two\nlines", "x" * 300]
    rows = [[generator.choice(cells), generator.choice(cells), str(i)] for i in range(12_000)]

    def as_text(rows):
        csv.writer(text := io.StringIO()).writerows([["note", "key", "id"], *rows])
        return text.getvalue().encode()

    done = cli("sort", "-k", "key", save(as_text(rows), "rows.csv"), "--memory", "16MB")
    assert done.stdout == as_text(sorted(rows, key=lambda row: row[1]))
    assert done.errors == ""


def test_files_share_their_header(cli, save):
    done = cli("sort", "-k", "n", save("n,x\n2,a\n", "a.csv"), save("n,x\n1,b\n", "b.csv"))
    assert done.stdout == b"n,x\n1,b\n2,a\n"
    assert "1 title line" in done.errors


def test_an_encoding_is_decoded(cli, save):
    path = save("名,分\r\n乙,10\r\n甲,9\r\n".encode("gbk"))
    done = cli("sort", "-k", "分", "-n", "--encoding", "gbk", path)
    assert done.stdout.decode() == "名,分\n甲,9\n乙,10\n"


def test_parts_are_consecutive(cli, tmp_path):
    cli("sort", "-n", "--parts", 2, "-o", "out", input=b"10\n9\n100\n1\n")
    parts = [path.read_text() for path in sorted(tmp_path.glob("out/part-*"))]
    assert parts == ["1\n9\n", "10\n100\n"]


@pytest.mark.parametrize(
    ("words", "text", "status", "message"),
    [
        ("-k age", b"name,score\nann,1\n", 1, "no column is named 'age'"),
        ("-k1 --sep ,", b'a,1\nb,"2\nc,3\n', 1, "line 2: a quote is not closed"),
        ("-k1", "a\n".encode("utf-16"), 1, "--encoding utf-16"),
        ("-k2 -n", b"a\t1,234\nb\t5\n", 1, "give decimal (--decimal)"),
        ("-k2 -n", b"a\t5\nb\t-$4\n", 1, "line 2: '-$4' is not a number"),
        ("-n --decimal ,", b"1\n", 2, "give -k and -n"),
        ("--header", b"a\n", 2, "give -k"),
        ("-k0", b"a\n", 2, "counted from 1"),
        ("-n -o out.parquet", b"1\n", 2, "Parquet"),
    ],
)
def test_refusals(cli, words, text, status, message):
    done = cli("sort", *words.split(), input=text, status=status)
    assert message in done.errors
    assert done.stdout == b""


@pytest.mark.parametrize("count", [4, 5, 32, 33, 65, 1025, 70_000])
@pytest.mark.parametrize("letters", ["a", "ab", "\0\1a", "abcdefghijklmnopqrstuvwxyz"])
def test_lines_that_tie_at_every_depth(count, letters, save):
    chance = random.Random(count)
    stems = [
        "".join(chance.choices(letters, k=chance.randrange(40))) for _ in range(count // 9 + 1)
    ]
    lines = [
        chance.choice(stems) + "".join(chance.choices(letters, k=chance.randrange(9)))
        for _ in range(count)
    ]
    result = fm.Job(fm.Lines(raw=True)).run(save("".join(f"{line}\n" for line in lines)))
    assert [line for line, _ in result] == sorted(lines)
