"""Dataclasses that are quick to define.

`@dataclass` compiles six methods for each frozen class, which over the whole library would be a sixth of the time that
`kappadesk assess` takes on a small file. Records share theirs.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields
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
    dataclass(cls, init=False, repr=False, eq=False)
    methods: dict[str, Any] = {"__init__": _constructor(cls), "__repr__": _repr}
    if frozen:
        methods |= {"__setattr__": _refuse, "__delattr__": _refuse}
    if eq:
        compared = attrgetter(*(one.name for one in fields(cls) if one.compare))
        methods["__eq__"] = lambda a, b: compared(a) == compared(b) if type(a) is type(b) else NotImplemented
        methods["__hash__"] = (lambda self: hash(compared(self))) if frozen else None
    for name in methods.keys() - vars(cls).keys():
        setattr(cls, name, methods[name])
    return cls


def _constructor(cls: Any) -> Callable[..., None]:
    defaults = {one.name: one.default for one in fields(cls)}
    factories = {one.name: one.default_factory for one in fields(cls) if one.default_factory is not MISSING}
    required = {name for name, default in defaults.items() if default is MISSING and name not in factories}
    post_init = getattr(cls, "__post_init__", None)

    def init(self: Any, /, *args: Any, **named: Any) -> None:
        given = dict(zip(cls.__match_args__, args, strict=False), **named)
        if len(given) < len(args) + len(named) or not required <= given.keys() <= defaults.keys():
            raise TypeError(f"{cls.__name__} takes {list(defaults)}, not {len(args)} values and {list(named)}")
        vars(self).update(defaults | given)
        for name in factories.keys() - given.keys():
            vars(self)[name] = factories[name]()
        if post_init:
            post_init(self)

    return init


def _repr(self: Any) -> str:
    shown = (f"{one.name}={getattr(self, one.name)!r}" for one in fields(self) if one.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse(self: Any, name: str, *value: Any) -> None:
    raise FrozenInstanceError(f"cannot change {name!r}")
