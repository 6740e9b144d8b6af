"""The mapper of `fastmr sort`: each line is the value of a key that gives its place."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from fastmr import _core
from fastmr.errors import BadRecord, InputError
from fastmr.inputs.decoding import codec_of
from fastmr.inputs.splits import Framing, Piece
from fastmr.ledger import Ledger
from fastmr.mappers import spelling
from fastmr.mappers.base import Demand, Mapper, Mapping
from fastmr.mappers.fields import Column, Fields
from fastmr.tables import Layout, Wanted, settle, spell_for_sorting


class _Headed(Layout):
    """A layout that keeps what stands above the rows, since `sort` writes that too."""

    head = b""


class Ordering(Mapper):
    """Orders rows by `columns`, or whole lines if there are none. Headers come first.

    `raw` is as for `Lines`, and `numeric`, `reverse` and `unique` are as in `sort`. Keys repeat
    only where files share a header, or if `unique` and rows tie: `First` then keeps one.
    """

    wanted: Wanted
    numeric: bool
    reverse: bool
    unique: bool
    raw: bool

    def __init__(
        self,
        columns: Sequence[Column],
        sep: str | None,
        header: bool | None,
        decimal: str | None,
        numeric: bool,
        reverse: bool,
        unique: bool,
        raw: bool,
    ) -> None:
        for column in columns:
            Fields(column, sep=sep, header=header)  # Refuses what no table can give.
        wanted = Wanted(
            tuple(columns),
            None,
            sep,
            header,
            decimal,
            (),
            numeric=False,
            defaults=False,
            numeric_keys=numeric,
        )
        super().__init__(wanted=wanted, numeric=numeric, reverse=reverse, unique=unique, raw=raw)

    @property
    def native(self) -> bool:
        return True

    def framing(self, demand: Demand) -> Framing:
        return Framing(raw=self.raw, settle=self._settle if self.wanted.key else None)

    def gives_lines(self, demand: Demand) -> bool:
        """Its keys need nothing more for the sort."""
        return not demand.reduced

    def has_values(self, demand: Demand) -> bool:
        return True

    def _settle(self, head: bytes, whole: bool, name: str) -> Layout:
        codec, mark = codec_of(head, name, None) if self.raw else ("utf-8", 0)
        if codec != "utf-8":
            raise InputError(f"to find fields in this text, give --encoding {codec}", name)
        layout = settle(head[mark:], whole, name, self.wanted)
        start = layout.start and mark + layout.start
        headed = _Headed(*layout._replace(start=start, titles=0, missing=(), numeric=True))
        headed.head = head[:start]
        return headed

    def start(self, sink: _core.Sink, demand: Demand, ledger: Ledger) -> Mapping:
        return _Rows(self, sink, None if self.unique else _core.Origin(), ledger)


class _Rows(Mapping):
    stage: _core.LineScanner

    def __init__(
        self, mapper: Ordering, sink: _core.Sink, origin: _core.Origin | None, ledger: Ledger
    ) -> None:
        self._mapper, self._origin, self._order = mapper, origin, ledger.order
        self._keys = _core.RowKeys(sink, mapper.numeric, mapper.reverse, origin)
        super().__init__(_core.LineScanner(self._keys, mapper.raw, False), ledger, self._keys)
        self._layout: Layout | None = None

    def map(self, piece: Piece) -> None:
        if self._origin and self._order != self.ledger.order:
            self._order = self.ledger.order
            self._origin.begin(self._order)
        if isinstance(piece.layout, _Headed) and piece.layout is not self._layout:
            self._layout = piece.layout
            self._keys.use(piece.layout, spelling.SPACE_SEQUENCES)
            if piece.layout.head and self.ledger.order[-1] == 0:
                self._add_head(piece.layout.head)
        self._keys.begin(piece.chunk, partial(_spell_number, self.ledger, piece))
        self.stage.scan(piece.chunk)
        if (start := self._keys.end()) is not None:
            text = bytes(piece.chunk.cut(start, len(piece.chunk))).decode(errors="replace")
            self.ledger.bad_record(
                "a quote is not closed", text, piece.name, lambda: piece.line_at(start)
            )

    def _add_head(self, head: bytes) -> None:
        head = head.removesuffix(b"\n") if self._mapper.raw else b"\n".join(head.splitlines())
        self._keys.add_head(head)
        self.ledger.note_head(head)


def _spell_number(ledger: Ledger, piece: Piece, field: bytes, row: bytes, at: int) -> bytes | None:
    assert piece.layout is not None
    try:
        return spell_for_sorting(field.decode(errors="replace"), piece.layout).encode()
    except BadRecord as problem:
        text = row.decode(errors="replace")
        ledger.bad_record(str(problem), text, piece.name, lambda: piece.line_at(at))
        return None
