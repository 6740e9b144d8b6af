"""What the inputs look like. A shape yields blocks of whole lines for as long as it is asked."""

import itertools
import re
import string
import tarfile
import unicodedata
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

Blocks = Iterator[bytes]

ROWS = 200_000  # In a block.
VOCABULARY = 1_000_000
WORDS_PER_LINE = 12
NAMES = 10_000
URLS = 270_000
VISITORS = 50_000
BYTES_PER_KEY = 100  # 500 MB of `totals` has five million keys.
WIDE_COLUMNS = 40
ALPHANUMERIC = string.ascii_letters + string.digits
HANZI = "".join(map(chr, range(0x4E00, 0x9FA6)))  # GBK has all of these.

# Characters that only some engines take for white space or a line end.
DISPUTED = re.compile(
    "[\x00-\x08\x0b-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]"
)


class Unavailable(Exception):
    """The machine lacks what a workload needs; the message says what to install."""


def prose(rng: Generator, size: int) -> Blocks:
    """Zipf-distributed words, the common ones short."""
    return _text(rng, _vocabulary(rng))


def punctuated(rng: Generator, size: int) -> Blocks:
    """Prose with capitals and punctuation."""
    words = _vocabulary(rng)
    forms = [words] * 7 + [pc.utf8_capitalize(words), _join("“", words, "”")]
    forms += [_join(words, mark) for mark in ",.?"]
    return _text(rng, *forms)


def chinese(rng: Generator, size: int) -> Blocks:
    """Zipf-distributed Chinese words between spaces."""
    return _text(rng, _strings(rng, rng.integers(1, 5, VOCABULARY // 4), HANZI))


def source(rng: Generator, size: int) -> Blocks:
    """The Linux kernel's files in their archive's order, as NFC with plain white space."""
    archives = sorted(Path("/usr/src").glob("linux-source-*.tar.xz"))
    if not archives:
        raise Unavailable("needs /usr/src/linux-source-*.tar.xz: apt install linux-source")
    with tarfile.open(archives[0], "r|xz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            try:
                text = archive.extractfile(member).read().decode()
            except UnicodeDecodeError:
                continue
            text = unicodedata.normalize("NFC", DISPUTED.sub(" ", text))
            yield text.removesuffix("\n").encode() + b"\n"


def scores(rng: Generator, size: int) -> Blocks:
    """Chinese names with integers from 0 to 100."""
    names = _strings(rng, rng.integers(2, 4, NAMES), HANZI)
    while True:
        yield _lines(_pick(rng, names), "\t", _integers(rng, 101))


def scores_gbk(rng: Generator, size: int) -> Blocks:
    return (block.decode().encode("gbk") for block in scores(rng, size))


def scores_crlf(rng: Generator, size: int) -> Blocks:
    return (block.replace(b"\n", b"\r\n") for block in scores(rng, size))


def totals(rng: Generator, size: int) -> Blocks:
    """Evenly drawn keys of 8 to 24 bytes."""
    keys = _strings(rng, rng.integers(8, 25, size // BYTES_PER_KEY))
    while True:
        yield _lines(_pick(rng, keys), "\t", _integers(rng, 1000))


def prefixed(rng: Generator, size: int) -> Blocks:
    """Keys that differ only after their first 200 bytes."""
    keys = _join("/shared/folder/path-" * 10, _strings(rng, np.full(size // 1000, 8)))
    while True:
        yield _lines(_pick(rng, keys), "\t", _integers(rng, 1000))


def unique(rng: Generator, size: int) -> Blocks:
    for first in itertools.count(0, ROWS):
        keys = _join(_strings(rng, np.full(ROWS, 10)), _text_of(first + np.arange(ROWS)))
        yield _lines(keys, "\t", _integers(rng, 1000))


def amounts(rng: Generator, size: int) -> Blocks:
    """Keys with numbers of up to nine digits in no order. Neither ever repeats."""
    for first in itertools.count(0, ROWS):
        numbers = _text_of((first + np.arange(ROWS)) * 618_033_989 % 10**9)
        yield _lines(_strings(rng, rng.integers(12, 25, ROWS)), "\t", numbers)


def hot(rng: Generator, size: int) -> Blocks:
    """One key on 99 lines in a hundred."""
    others = _strings(rng, np.full(NAMES, 8))
    while True:
        keys = pc.if_else(rng.random(ROWS) < 0.99, "hot", _pick(rng, others))
        yield _lines(keys, "\t", _integers(rng, 10**6))


def prices(rng: Generator, size: int) -> Blocks:
    """Values with two decimal places."""
    keys = _strings(rng, rng.integers(6, 15, NAMES))
    values = pa.array(f"{cents / 100:.2f}" for cents in range(100_000))
    while True:
        yield _lines(_pick(rng, keys), "\t", _pick(rng, values))


def attributes(rng: Generator, size: int) -> Blocks:
    """Each key always has the same value, so peers that take any one agree on the first."""
    rows = _join(_strings(rng, rng.integers(6, 15, NAMES)), "\t", _text_of(np.arange(NAMES)))
    while True:
        yield _lines(_pick(rng, rows))


def visits(rng: Generator, size: int) -> Blocks:
    """Zipf-distributed pages, each line with one of many visitors. Few lines repeat."""
    visitors = _strings(rng, np.full(4 * VISITORS, 10), string.ascii_letters)
    while True:
        yield _lines("/page/", _text_of(rng.zipf(1.3, ROWS) % NAMES), "\t", _pick(rng, visitors))


def weather(rng: Generator, size: int) -> Blocks:
    """The One Billion Row Challenge's lines, with its limit of 10,000 stations."""
    stations = _strings(rng, rng.integers(3, 25, NAMES), string.ascii_letters)
    degrees = pa.array(f"{tenths / 10:.1f}" for tenths in range(-999, 1000))
    while True:
        yield _lines(_pick(rng, stations), ";", _pick(rng, degrees))


def quoted(rng: Generator, size: int) -> Blocks:
    """CSV with a header, and commas and quotes inside quotes."""
    family, given = (_strings(rng, rng.integers(3, 10, NAMES), string.ascii_letters) for _ in "12")
    names = _join('"', family, ", ", given, '"')
    notes = pa.array(["", "on time", '"late, excused"', '"said ""present"""'])
    yield b"name,score,note\n"
    while True:
        yield _lines(_pick(rng, names), ",", _integers(rng, 101), ",", _pick(rng, notes))


def all_quoted(rng: Generator, size: int) -> Blocks:
    """CSV in which even the numbers have quotes."""
    names = _strings(rng, rng.integers(6, 15, NAMES), string.ascii_letters)
    while True:
        yield _lines('"', _pick(rng, names), '","', _integers(rng, 1000), '"')


def wide(rng: Generator, size: int) -> Blocks:
    """Many columns, alternately text and numbers."""
    names = _strings(rng, rng.integers(4, 12, NAMES), string.ascii_letters)
    while True:
        pairs = [(_pick(rng, names), _integers(rng, 10**5)) for _ in range(WIDE_COLUMNS // 2)]
        yield _lines(pc.binary_join_element_wise(*itertools.chain(*pairs), "\t"))


def events(rng: Generator, size: int) -> Blocks:
    """JSON Lines with a nested key."""
    names = _strings(rng, rng.integers(6, 15, 10 * NAMES))
    while True:
        user = _join('{"name":"', _pick(rng, names), '","age":', _integers(rng, 90), "}")
        rest = _join('"tags":["web","sale"],"note":"', _strings(rng, rng.integers(0, 40, ROWS)))
        yield _lines('{"user":', user, ',"amount":', _integers(rng, 1000), ",", rest, '"}')


def log(rng: Generator, size: int) -> Blocks:
    """A web server's log of about 125 bytes a line, nearly in order of time."""
    octets = [_text_of(rng.integers(1, 255, VISITORS)) for _ in range(4)]
    visitors = pc.binary_join_element_wise(*octets, ".")
    urls = _join("/static/catalogue/products/images/large/", _strings(rng, np.full(URLS, 21)))
    for first in itertools.count(0, ROWS):
        times = 1_700_000_000 + (first + np.arange(ROWS)) // 20 + rng.integers(0, 60, ROWS)
        visit = _join(_pick(rng, visitors), " - - [", _text_of(times), " +0000]")
        yield _lines(visit, ' "GET ', _pick(rng, urls), ' HTTP/1.1" 200 ', _integers(rng, 10**5))


def records(rng: Generator, size: int) -> Blocks:
    """Lines of 100 bytes with random keys of ten."""
    while True:
        yield _records(rng, _strings(rng, np.full(ROWS, 10)))


def ascending(rng: Generator, size: int) -> Blocks:
    for first in itertools.count(10**9, ROWS):
        yield _records(rng, _text_of(first + np.arange(ROWS)))


def descending(rng: Generator, size: int) -> Blocks:
    for first in itertools.count(10**10 - 1, -ROWS):
        yield _records(rng, _text_of(first - np.arange(ROWS)))


def _records(rng: Generator, keys: pa.Array) -> bytes:
    return _lines(keys, "\t", _strings(rng, np.full(ROWS, 88)))


def _vocabulary(rng: Generator) -> pa.Array:
    digits = np.log10(np.arange(1, VOCABULARY + 1)).astype(int)
    return _strings(rng, digits + rng.geometric(0.4, VOCABULARY), string.ascii_lowercase)


def _text(rng: Generator, *forms: pa.Array) -> Blocks:
    """Lines of words, whose ranks follow Zipf's law and whose forms are drawn evenly."""
    words, count = pa.concat_arrays(forms), len(forms[0])
    gaps = pa.array([" "] * (WORDS_PER_LINE - 1) + ["\n"])
    gaps = gaps.take(np.arange(ROWS * WORDS_PER_LINE) % WORDS_PER_LINE)
    while True:
        ranks = (count ** rng.random(len(gaps))).astype(int) - 1
        yield _bytes(
            _join(words.take(ranks + count * rng.integers(0, len(forms), len(gaps))), gaps)
        )


def _strings(rng: Generator, lengths: np.ndarray, alphabet: str = ALPHANUMERIC) -> pa.Array:
    """Random strings over an alphabet whose characters all take as many bytes."""
    letters = np.array([letter.encode() for letter in alphabet])
    data = letters[rng.integers(0, len(letters), lengths.sum(), dtype=np.uint16)]
    offsets = np.append(0, lengths.cumsum() * letters.itemsize).astype(np.int32)
    return pa.StringArray.from_buffers(len(lengths), pa.py_buffer(offsets), pa.py_buffer(data))


def _pick(rng: Generator, choices: pa.Array) -> pa.Array:
    return choices.take(rng.integers(0, len(choices), ROWS))


def _integers(rng: Generator, below: int) -> pa.Array:
    return _text_of(rng.integers(0, below, ROWS))


def _text_of(numbers: np.ndarray) -> pa.Array:
    return pa.array(numbers).cast(pa.string())


def _join(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _lines(*parts: pa.Array | str) -> bytes:
    return _bytes(_join(*parts, "\n"))


def _bytes(strings: pa.Array) -> bytes:
    return strings.buffers()[2][: pc.sum(pc.binary_length(strings)).as_py()].to_pybytes()
