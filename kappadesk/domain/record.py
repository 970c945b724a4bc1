"""Dataclasses that are quick to define.

`@dataclass` compiles six methods for each frozen class, which over the whole library would be a sixth of the time that
`kappadesk assess` takes on a small file. A record has only its `__init__` compiled, and shares the rest.
"""

from collections.abc import Callable
from dataclasses import FrozenInstanceError, dataclass, field, fields
from functools import partial
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform, overload

T = TypeVar("T")


@overload
def record(cls: type[T], /) -> type[T]: ...
@overload
def record(*, eq: bool = True, frozen: bool = True) -> Callable[[type[T]], type[T]]: ...


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: Any = None, /, *, eq: bool = True, frozen: bool = True) -> Any:
    """As `@dataclass`, but frozen by default. A method that the class defines itself is kept."""
    if cls is None:
        return partial(record, eq=eq, frozen=frozen)
    # `dataclass` would otherwise work out the class's signature, to serve as its docstring.
    cls.__doc__ = cls.__doc__ or cls.__name__
    dataclass(cls, repr=False, eq=False)
    methods: dict[str, Any] = {"__repr__": _repr}
    if frozen:
        methods |= {"__setattr__": _set_once, "__delattr__": _never_delete}
    if eq:
        compared = attrgetter(*(one.name for one in fields(cls) if one.compare))
        methods["__eq__"] = lambda a, b: compared(a) == compared(b) if type(a) is type(b) else NotImplemented
        methods["__hash__"] = (lambda self: hash(compared(self))) if frozen else None
    for name in methods.keys() - vars(cls).keys():
        setattr(cls, name, methods[name])
    return cls


def _repr(self: Any) -> str:
    shown = (f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _set_once(self: Any, name: str, value: Any) -> None:
    """Lets `__init__` give each field its value, and nothing change it."""
    if name in self.__dict__:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")
    self.__dict__[name] = value


def _never_delete(self: Any, name: str) -> None:
    raise FrozenInstanceError(f"cannot delete field {name!r}")
