"""Turn stored bytes into UTF-8: decompress by suffix, decode by byte-order mark or `encoding`."""

from __future__ import annotations

import codecs
import os
import sys
from collections.abc import Callable
from io import BufferedIOBase
from typing import Any, BinaryIO, cast

from fastmr.errors import InputError

Read = Callable[[int], bytes]

COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
PLAIN_SEPARATORS = (None, b",", b";")
_SPLITTABLE = ("gb", "big5", "cp932", "cp949", "cp950", "cp125", "euc_", "iso8859", "shift_jis")
_DECODED_AT_ONCE = 24 << 10  # Larger strings would each take fresh pages from the system.

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
_EXPORT = "save or export it as CSV or plain text"
_SIGNATURES = {
    b"PK\x03\x04": f"an Excel workbook or another ZIP archive; unpack it, or {_EXPORT}",
    b"\xd0\xcf\x11\xe0": f"an old Excel or Word file; {_EXPORT}",
    b"%PDF-1.": f"a PDF file; {_EXPORT}",
    b"PAR1\x15": f"a Parquet file; {_EXPORT}",
    b"SQLite format 3\0": f"an SQLite database; {_EXPORT}",
    b"\x89PNG\r\n": "a PNG image; leave it out",
    b"\xff\xd8\xff": "a JPEG image; leave it out",
    b"\x7fELF": "a compiled program; leave it out",
    b"7z\xbc\xaf\x27\x1c": "a 7-Zip archive; unpack it",
    b"Rar!\x1a\x07": "a RAR archive; unpack it",
    b"SEQ\x06": "a Hadoop SequenceFile; turn it into text with hadoop fs -text",
    b"\x04\x22\x4d\x18": "LZ4 data; pipe it through lz4cat",
    b"\x1f\x8b\x08": "gzip data; name it *.gz, or pipe it through zcat",
    b"\xfd7zXZ\0": "xz data; name it *.xz, or pipe it through xzcat",
    b"\x28\xb5\x2f\xfd": "zstd data; name it *.zst, or pipe it through zstdcat",
    **{
        b"BZh%d1AY&SY" % level: "bzip2 data; name it *.bz2, or pipe it through bzcat"
        for level in range(1, 10)
    },
}
_SIGNATURE_STARTS = tuple(_SIGNATURES)
_TAR_MAGIC = (257, (b"ustar\0", b"ustar  \0"))
_SNIFFED = 512
_STORED_BLOCK = 128 << 10


def compression_of(name: str) -> str | None:
    suffix = os.path.splitext(name)[1].lower()
    return suffix if suffix in COMPRESSED else None


def decompressed(file: BinaryIO, suffix: str) -> BufferedIOBase | _Members:
    if suffix == ".gz":
        from isal import igzip

        return cast("BufferedIOBase", igzip.open(file, "rb"))  # type: ignore[no-untyped-call]
    if suffix == ".bz2":
        import bz2

        return _Members(file, bz2.BZ2Decompressor)
    if suffix == ".xz":
        import lzma

        return _Members(file, lzma.LZMADecompressor)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return _Members(file, zstd.ZstdDecompressor)


class _Members:
    """Concatenated members. `bz2.open` and its kin take a damaged one for the end of the file."""

    def __init__(self, file: BinaryIO, new_decompressor: Callable[[], Any]) -> None:
        self._file, self._new, self._member = file, new_decompressor, new_decompressor()

    def read(self, size: int) -> bytes:
        while True:
            data = b""
            if self._member.eof:
                data = self._member.unused_data
                while not (data := data.lstrip(b"\0")):  # Zeros may pad a member.
                    if not (data := self._file.read(_STORED_BLOCK)):
                        return b""
                self._member = self._new()
            elif self._member.needs_input and not (data := self._file.read(_STORED_BLOCK)):
                raise EOFError("it ends within a member")
            text: bytes = self._member.decompress(data, size)
            if text:
                return text


def codec_of(head: bytes, name: str, encoding: str | None) -> tuple[str, int]:
    """Name a text's codec and the size of its byte-order mark. Refuses what is not text."""
    if head[:1] in b"\xef\xff\xfe\0":
        for mark, codec in _MARKS.items():
            if head.startswith(mark):
                return codec, len(mark)
    if head.startswith(_SIGNATURE_STARTS):
        what = next(text for start, text in _SIGNATURES.items() if head.startswith(start))
        raise InputError(f"this is not text but {what}", name)
    if head.startswith(_TAR_MAGIC[1], _TAR_MAGIC[0]):
        raise InputError("this is not text but a tar archive; unpack it", name)
    if encoding is None and _looks_wide(head[:_SNIFFED]):
        raise InputError(
            "many bytes are zero, as in a binary file or in UTF-16 with no byte-order mark; if it "
            'is text, give its encoding (--encoding), such as "utf-16-le"',
            name,
        )
    return encoding or "utf-8", 0


def _looks_wide(head: bytes) -> bool:
    """ASCII in UTF-16 is valid UTF-8, and would be counted as words with zeros in them."""
    zeros = head.count(0)
    return zeros >= 4 and 3 * zeros >= len(head)


def is_splittable(codec: str | None) -> bool:
    """Whether each line decodes alone, and line ends, quotes and `PLAIN_SEPARATORS` are never
    part of another character."""
    return codec is not None and codec.startswith(_SPLITTABLE)


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    return "\udcff", cast("UnicodeDecodeError", error).end


codecs.register_error("fastmr.mark", _mark_undecodable)


def transcoded(read: Read, codec: str, name: str) -> Read:
    """Read `codec` as UTF-8.

    Bytes that do not decode become invalid UTF-8, so that they are reported, with their line,
    where those of a UTF-8 file are.
    """
    decoder = codecs.getincrementaldecoder(codec)("fastmr.mark")

    def read_utf8(size: int) -> bytes:
        while True:
            data = read(min(size, _DECODED_AT_ONCE))
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeError as error:
                raise InputError(f"{error}; give another encoding (--encoding)", name) from None
            if text or not data:
                return text.encode(errors="surrogatepass")

    return read_utf8
