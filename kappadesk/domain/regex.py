"""Regular expressions that are compiled when they are first used. Most files need few of the readers' hundred."""

import re
from typing import Any, cast


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, for a module's constants. Call its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[str], _Uncompiled(source, flags))


class _Uncompiled:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        vars(self)[name] = found = getattr(re.compile(self._source, self._flags), name)
        return found
