"""From stored bytes to text: compression, byte-order marks, encodings and binary files."""

import bz2
import codecs
import gzip
import io
import lzma
import random
import sqlite3
import sys
import tarfile
import zipfile
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import Engine, engines, lines_of, texts

import fastmr as fm

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LINES = fm.Job(fm.Lines(), shuffle=False)
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": lambda data: bz2.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "zst": zstd.compress,
}
every_suffix = pytest.mark.parametrize("suffix", COMPRESSORS)


def lines(content, engine=None, **options):
    return [line for line, _ in (engine or Engine()).run(LINES, content, **options)]


@given(texts(["a", "大", "b "]), st.sampled_from(list(COMPRESSORS)), st.data(), engines)
def test_members_may_be_cut_anywhere(text, suffix, data, engine):
    stored = text.encode()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stored)), max_size=3)))
    members = (stored[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True))
    name = "input." + data.draw(st.sampled_from([suffix, suffix.upper(), suffix.title()]))
    with io.BufferedReader(Named(b"".join(map(COMPRESSORS[suffix], members)), name)) as file:
        result = LINES.run(file, workers=engine.workers, split_size=1 + len(stored) // 20)
    assert [line for line, _ in result] == lines_of(text)


class Named(io.BytesIO):
    def __init__(self, data, name):
        super().__init__(data)
        self.name = name


@every_suffix
def test_an_archive_larger_than_its_buffers(suffix):
    text = random.Random(0).randbytes(300_000).hex("\n", 30)
    stored = COMPRESSORS[suffix](text.encode())
    assert lines(stored, Engine(2, 100_000), name=f"a.{suffix}") == text.split()


@every_suffix
def test_zeros_between_members_hide_nothing(suffix):
    stored = b"".join(COMPRESSORS[suffix](text) + bytes(8) for text in (b"a\n", b"b\n"))
    assert lines(stored, name=f"a.{suffix}") == ["a", "b"]


@every_suffix
def test_an_archive_cut_short_anywhere_is_an_error_that_names_it(save, suffix):
    first, second = map(COMPRESSORS[suffix], (b"a\n", b"b\n"))
    for size in set(range(len(first + second))) - {len(first)}:
        path = save((first + second)[:size], f"a.{suffix}")
        with pytest.raises(fm.InputError, match="cut short") as caught:
            LINES.run(path, on_bad="skip")
        assert caught.value.path == str(path)


@every_suffix
def test_a_damaged_later_member_is_not_taken_for_the_end(suffix):
    member = COMPRESSORS[suffix](b"a\n")
    with pytest.raises(fm.InputError, match="damaged"):
        lines(member + b"?" + member[1:], name=f"a.{suffix}")


def test_a_compressed_table_is_settled_by_its_inner_name_and_counts_lines():
    stored = gzip.compress("name,size\r\nann lee,1\r\nbob,x\r\n".encode("utf-16"))
    count = fm.Job(fm.Fields(0, header=True), fm.Count())
    assert Engine().run(count, stored, "a.CSV.gz").to_dict() == {"ann lee": 1, "bob": 1}
    with pytest.raises(fm.InputError, match=r"a\.csv\.gz, line 3"):
        Engine(2, 1).run(fm.Total(), stored, "a.csv.gz")


@given(
    texts(["a", "上", "\u0a0d", "😀", "é"]),
    st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
    st.sampled_from([None, "gbk", "utf-16"]),
    engines,
)
def test_a_byte_order_mark_names_the_codec(text, codec, encoding, engine):
    assert lines(f"\ufeff{text}".encode(codec), engine, encoding=encoding) == lines_of(text)


@pytest.mark.parametrize(
    ("encoding", "atoms"),
    [
        ("GBK", "甲乙丂a,"),
        ("cp1252", "é€a"),
        ("shift_jis", "表ソa"),
        ("iso2022_jp", "表ソa"),
        ("utf-16-le", "上下a"),
        ("utf-8-sig", "上a"),
        ("cp500", "aé"),
    ],
)
def test_any_codec(encoding, atoms):
    text = "".join(random.Random(0).choices([*atoms, "\n", "\r\n"], k=70_000))
    for engine in (Engine(), Engine(3, 1, streamed=True)):
        assert lines(text.encode(encoding), engine, encoding=encoding) == lines_of(text)


def test_utf16_with_the_byte_of_a_line_feed_in_tiny_splits():
    assert lines("上\n下\n".encode("utf-16"), Engine(2, 1)) == ["上", "下"]


def test_gbk_larger_than_memory(save):
    path = save(f"甲,1,{'乙' * 50}\n".encode("gbk") * 170_000)
    assert path.stat().st_size > 16 << 20
    assert fm.Total().run(path, encoding="gbk", memory="16MB").to_dict() == {"甲": 170_000}


@pytest.mark.parametrize("engine", [Engine(), Engine(2, 1)])
@pytest.mark.parametrize(
    ("stored", "encoding"),
    [
        ("a\nb\né\nc".encode("cp1252"), None),
        (b"a\nb\n\xbc\nc", "gbk"),
        (b"a\r\nb\r\x81\nc", "cp1252"),
        ("a\nb\n\ud800\nc".encode("utf-16", "surrogatepass"), None),
    ],
)
def test_bytes_that_do_not_decode_are_a_bad_record(stored, encoding, engine):
    with pytest.raises(fm.InputError, match=r"line 3: .*--encoding"):
        lines(stored, engine, encoding=encoding)
    assert lines(stored, engine, encoding=encoding, on_bad="skip") == ["a", "b", "c"]


def test_a_character_cut_short_at_the_end():
    with pytest.raises(fm.InputError, match="line 2"):
        lines(codecs.BOM_UTF16_LE + "a\n上".encode("utf-16-le")[:-1])


def test_a_header_that_does_not_decode():
    for job in (fm.Total(), fm.Total("姓名", "分数")):
        with pytest.raises(fm.InputError, match=r"line 1: .*--encoding"):
            Engine().run(job, "姓名,分数\nann,5\n".encode("gbk"))


@pytest.mark.parametrize("text", ["ann,5\n", "一上,5\n一下,6\n" + "大学" * 9 + "耀,7"])
@pytest.mark.parametrize("encoding", [None, "utf-16"])
def test_utf16_with_no_mark_is_not_guessed(text, encoding):
    with pytest.raises(fm.InputError, match="--encoding"):
        lines(text.encode("utf-16-le"), encoding=encoding)


def test_unknown_encodings():
    for encoding in ("nonsense", "hex"):
        with pytest.raises(ValueError, match="no text encoding"):
            lines("a", encoding=encoding)


def workbook(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")


def database(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("create table scores (name)")


def tar(path):
    with tarfile.open(path, "w:gz") as archive:
        archive.addfile(tarfile.TarInfo("scores.csv"))


@pytest.mark.parametrize(
    ("name", "write", "told"),
    [
        ("a.xlsx", workbook, "Excel workbook.*CSV"),
        ("a.csv", workbook, "Excel workbook.*CSV"),
        ("a.db", database, "SQLite"),
        ("a.tar.gz", tar, "tar archive; unpack"),
        ("a.log", lambda path: path.write_bytes(gzip.compress(b"a")), "gzip data.*zcat"),
        ("a.bin", lambda path: path.write_bytes(b"\x01\0\x9f\x01" + b"\xc0" * 99), "binary data"),
    ],
)
def test_binary_files_are_told_for_what_they_are(tmp_path, name, write, told):
    write(tmp_path / name)
    for job in (fm.WordCount(), fm.Total(), fm.Total("name", "score")):
        with pytest.raises(fm.InputError, match=f"{name}.*{told}"):
            job.run(tmp_path)


@pytest.mark.filterwarnings("ignore::fastmr.FastmrWarning")
@pytest.mark.parametrize("sep", ["\t", ",", "|"])
def test_a_long_file_that_workers_decode_in_ranges(save, sep):
    # The second byte of 亅 is that of a bar.
    rows = f"亅乗{sep}1\r\n" + f"{'甲' * 40}{sep}2\r\n" + (sep != "\t") * f'"乙\n丙"{sep}3\r\n'
    text = f"成绩单\r\n姓名{sep}分数\r\n" + rows * 200_000
    path = save(text.encode("gbk"), "long.txt")
    expected = {"亅乗": 200_000, "甲" * 40: 400_000} | ({} if sep == "\t" else {"乙\n丙": 600_000})
    assert fm.Total("姓名", "分数").run(path, encoding="gbk", workers=2).to_dict() == expected

    save(text.encode("gbk") + b"\xff\xff\r\n", "long.txt")
    with pytest.raises(fm.InputError, match="encoding") as caught:
        fm.Total("姓名", "分数").run(path, encoding="gbk", workers=2)
    assert caught.value.line == text.count("\n") + 1


@pytest.mark.parametrize("encoding", ["gbk", "shift_jis", "big5"])
@pytest.mark.parametrize("sep", ",|\t")
def test_a_table_whose_characters_hold_the_bytes_of_ascii_marks(encoding, sep):
    pairs = (bytes([lead, trail]) for lead in range(0xE0, 0xE4) for trail in b"|\\@")
    chars = [pair.decode(encoding) for pair in pairs]
    keys = chars if sep == "\t" else [f"{char}\n{sep}{char}" for char in chars]
    text = f"{chars[0]}{sep}score\r\n" + "".join(f'"{key}"{sep}1\r\n' for key in keys) * 900
    job, stored = fm.Total(chars[0], "score"), text.encode(encoding)
    for engine in (Engine(), Engine(3, 1)):
        assert engine.run(job, stored, encoding=encoding).to_dict() == dict.fromkeys(keys, 900)
        with pytest.raises(fm.InputError, match=f"line {len(lines_of(text)) + 1}:"):
            engine.run(job, stored + f"a{sep}1x".encode(), encoding=encoding)
