"""`typing.NamedTuple`, less its compiling of each annotation: a tenth of a small job's time."""

from collections import namedtuple
from typing import TYPE_CHECKING

__all__ = ["NamedTuple"]

if TYPE_CHECKING:
    from typing import NamedTuple
else:

    class _Maker(type):
        def __new__(cls, name: str, bases: tuple[type, ...], members: dict[str, object]) -> type:
            fields = members["__annotations__"]
            defaults = [members.pop(field) for field in fields if field in members]
            base = namedtuple(name, fields, defaults=defaults)
            return type(name, (base,), {**members, "__slots__": ()})

    NamedTuple = type.__new__(_Maker, "NamedTuple", (), {})
