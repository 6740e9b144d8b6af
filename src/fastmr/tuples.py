"""`typing.NamedTuple`, less the code that it compiles for each class: a tenth of a small job."""

from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self

__all__ = ["NamedTuple"]

if TYPE_CHECKING:
    from typing import NamedTuple
else:

    class NamedTuple(tuple):
        def __init_subclass__(cls) -> None:
            if NamedTuple not in cls.__bases__:
                return
            cls._fields = fields = tuple(cls.__annotations__)
            cls._defaults = {name: vars(cls)[name] for name in fields if name in vars(cls)}
            for index, name in enumerate(fields):
                setattr(cls, name, property(itemgetter(index)))

        def __new__(cls, *values: Any, **named: Any) -> Self:
            if len(values) == len(cls._fields) and not named:
                return super().__new__(cls, values)
            rest, named = cls._fields[len(values) :], cls._defaults | named
            if len(values) > len(cls._fields) or not {*rest} <= named.keys() <= {*cls._fields}:
                raise TypeError(f"{cls.__name__} takes {', '.join(cls._fields)}")
            return super().__new__(cls, (*values, *map(named.__getitem__, rest)))

        def __getnewargs__(self) -> tuple[Any, ...]:
            return tuple(self)

        def _asdict(self) -> dict[str, Any]:
            return dict(zip(self._fields, self, strict=True))

        def _replace(self, **changes: Any) -> Self:
            return type(self)(**self._asdict() | changes)
