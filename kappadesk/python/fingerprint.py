"""What a function is, as digests of its parts, so that a changed one is never taken for the one that was certified.

The parts are its code and whatever that names: constants, defaults, the closure, and other code of the user's own.
Comments, layout, the file's name and Python's version change no digest. An installed library counts by name,
and its objects by their public settings.
"""

import ast
import dis
import functools
import hashlib
import inspect
import linecache
import re
import site
import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping, Set
from dataclasses import fields, is_dataclass
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path, PurePath
from string import Template
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe, is_into_series

from kappadesk.domain.messages import gettext as _
from kappadesk.domain.refusal import Refusal
from kappadesk.python import frames

_LITERALS = (type(None), int, float, complex, str, bytes, Decimal, date, timedelta, range, Enum)
_WHEREABOUTS = {"__name__", "__file__"}
# A new key makes no new judge.
_SECRET = re.compile("(key|token|secret|password)$", re.IGNORECASE)
_INSTALLED = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), site.getusersitepackages())


def name_of(function: Any) -> str:
    inner = function.func if isinstance(function, functools.partial) else function
    return getattr(inner, "__name__", type(inner).__name__)


def parts(function: Any, depends_on: Any = None, ignore: Collection[str] = ()) -> dict[str, str]:
    """A digest for each part, by its name in the user's code. Those named in `ignore` are left out."""
    walk = _Walk(ignore)
    walk.add("function", function)
    if depends_on is not None:
        walk.add("depends_on", depends_on)
    return {name: _digest(repr(sorted(texts))) for name, texts in sorted(walk.found.items())}


def _digest(text: str | bytes) -> str:
    return hashlib.sha256(text if isinstance(text, bytes) else text.encode(errors="surrogatepass")).hexdigest()[:16]


class _Walk:
    def __init__(self, ignore: Collection[str]) -> None:
        self.ignore = ignore
        self.found: dict[str, set[str]] = {}
        # Each object is held, so that no other takes its id.
        self.described: dict[int, tuple[Any, str]] = {}

    def add(self, name: str, value: Any) -> str:
        if name in self.ignore:
            return ""
        text = self.describe(value)
        self.found.setdefault(name, set()).add(text)
        return text

    def describe(self, value: Any) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, _LITERALS):
            return repr(value)
        if id(value) not in self.described:
            self.described[id(value)] = value, "itself"
            self.described[id(value)] = value, _digest(repr(self._content(value)))
        return self.described[id(value)][1]

    def _content(self, value: Any) -> Any:
        match value:
            case Mapping():
                return [(self.describe(key), self.describe(item)) for key, item in value.items()]
            case list() | tuple():
                return list(map(self.describe, value))
            case Set():
                return sorted(map(self.describe, value))
            case PurePath():
                return _digest(Path(value).read_bytes()) if Path(value).is_file() else value.name
            case re.Pattern():
                return value.pattern, value.flags
            case Template():
                return value.template
            case np.ndarray():
                return self.describe(value.tolist())
            case _ if is_into_dataframe(value):
                return _digest(frames.files_of(value)[0].read())
            case _ if is_into_series(value):
                return self.describe(value.to_list())
            case functools.partial():
                return self.describe([value.func, value.args, value.keywords])
            case MethodType():
                return self.describe([value.__func__, value.__self__])
            case property() | functools.cached_property():
                return self.describe(value.fget if isinstance(value, property) else value.func)
            case FunctionType() if _is_own(value.__code__.co_filename):
                return self._function(value)
            case ModuleType():
                return value.__name__
            case type() if _is_own_class(value):
                bases = [one for one in value.__bases__ if _is_own_class(one)]
                # A Pydantic model's descriptions are sent to the model, as part of its prompt.
                told = {name: one.description for name, one in vars(value).get("__pydantic_fields__", {}).items()}
                return self._members(vars(value)), self.describe([bases, told])
            case _ if _is_own_class(type(value)):
                return self.describe(type(value)), self._members(_state(value))
        # A library's decorator keeps what it wraps.
        wrapped = inspect.getattr_static(value, "__wrapped__", None)
        if isinstance(value, staticmethod | classmethod):
            wrapped = value.__func__
        if isinstance(value, type) or inspect.isroutine(value):
            return getattr(value, "__name__", ""), self.describe(wrapped)
        settings = {name: own for name, own in sorted(_state(value).items()) if _is_setting(name, own)}
        return type(value).__name__, self.describe(wrapped), self.describe(settings)

    def _members(self, members: Mapping[str, Any]) -> list[str]:
        """Without those that Python adds to a class, which differ between its versions."""
        names = [name for name in members if name not in self.ignore and _is_written(name, members[name])]
        return [f"{name} {self.add(name, members[name])}" for name in sorted(names)]

    def _function(self, function: FunctionType) -> Any:
        code = function.__code__
        steps = [step for inner in _nested(code) for step in dis.get_instructions(inner)]
        # What it assigns to is its state, such as a count of calls.
        assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        loaded = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        closure = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        named = {name: function.__globals__[name] for name in (loaded & function.__globals__.keys()) - _WHEREABOUTS}
        named |= {name: cell.cell_contents for name, cell in closure.items()}
        imported = {step.argval for step in steps if step.opname == "IMPORT_NAME"}
        named |= {name: import_module(name) for name in imported if _is_own_module(name)}
        attributes = sorted({name for inner in _nested(code) for name in inner.co_names})
        for name in sorted(named.keys() - assigned):
            self._follow(name, named[name], attributes)
        # Two functions from one factory share these names, so each must answer for its own values.
        enclosed = [self.add(name, named[name]) for name in sorted(closure.keys() - assigned)]
        return _source(function), enclosed, self.describe([function.__defaults__, function.__kwdefaults__])

    def _follow(self, name: str, value: Any, attributes: list[str]) -> None:
        self.add(name, value)
        if isinstance(value, ModuleType) and name not in self.ignore and _is_own(getattr(value, "__file__", None)):
            for attribute in attributes:
                if attribute in vars(value) and f"{name}.{attribute}" not in self.found:
                    rest = [other for other in attributes if other != attribute]
                    self._follow(f"{name}.{attribute}", vars(value)[attribute], rest)


def _state(value: Any) -> dict[str, Any]:
    slots = [field.name for field in fields(value)] if is_dataclass(value) else getattr(value, "__slots__", ())
    return getattr(value, "__dict__", {}) | {name: getattr(value, name, None) for name in slots}


def _is_written(name: str, member: Any) -> bool:
    if not name.startswith(("__", "_abc")) or name == "__call__":
        return True
    file = member.__code__.co_filename if isinstance(member, FunctionType) else ""
    return _is_own(file) and file != "<string>" and not name.startswith("__annotat")


def _is_setting(name: str, value: Any) -> bool:
    """Of a library's object, such as a chain or a client. Its other members lead all over the process."""
    plain = isinstance(value, (*_LITERALS, list, tuple, dict, np.ndarray, FunctionType))
    record = is_dataclass(value) or hasattr(type(value), "__pydantic_fields__")
    return (plain or record) and not name.startswith("_") and not _SECRET.search(name)


def _is_own(file: str | None) -> bool:
    return bool(file) and not str(file).startswith((*_INSTALLED, "<frozen")) and "site-packages" not in str(file)


def _is_own_module(name: str) -> bool:
    spec = find_spec(name.partition(".")[0]) if name and name != "__main__" else None
    return bool(spec and spec.has_location and _is_own(spec.origin))


def _is_own_class(kind: type) -> bool:
    module = sys.modules.get(kind.__module__)
    return module is None or kind.__module__ == "__main__" or _is_own(getattr(module, "__file__", None))


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _source(function: FunctionType) -> Any:
    """Its syntax. Code typed at a prompt has no source, so its bytecode stands in, which a new Python changes."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename))
    loader = function.__globals__.get("__loader__")
    from_file = isinstance(loader, SourceFileLoader) and loader.path == code.co_filename
    try:
        edited = from_file and code not in _nested(compile(text, code.co_filename, "exec", dont_inherit=True))
        nodes = [node for node in ast.walk(ast.parse(text)) if _defines(node, code)]
    except SyntaxError:
        edited, nodes = from_file, []
    if edited:
        sentence = _("{file} has changed since Python loaded it. Reload it, or start Python again.")
        raise Refusal("source_edited", sentence, file=code.co_filename)
    if len(nodes) == 1:
        return _syntax(nodes[0])
    steps = (step for inner in _nested(code) for step in dis.get_instructions(inner))
    return [(step.opname, _operand(step.argval)) for step in steps]


def _operand(value: Any) -> str:
    if isinstance(value, frozenset):
        return repr(sorted(map(repr, value)))
    return "" if isinstance(value, CodeType) else repr(value)


def _defines(node: ast.AST, code: CodeType) -> bool:
    if isinstance(node, ast.Lambda):
        return code.co_name == "<lambda>" and node.lineno == code.co_firstlineno
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return node.name == code.co_name and [*node.decorator_list, node][0].lineno == code.co_firstlineno
    return False


def _syntax(node: Any) -> Any:
    """Unlike `ast.dump`, the same in every Python: later ones add members to nodes, which are empty in older code."""
    if isinstance(node, ast.AST):
        members = ((name, value) for name, value in ast.iter_fields(node) if value is not None and value != [])
        return type(node).__name__, [(name, _syntax(value)) for name, value in members]
    return list(map(_syntax, node)) if isinstance(node, list) else node
