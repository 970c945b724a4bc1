"""Characters that would act on a terminal, or reorder the text around them, are written out as `\\uXXXX`."""

import re

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def spelt_out(text: str) -> str:
    """Line feeds stay. The escapes are JSON's own, so JSON keeps its meaning."""
    return _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def one_line(text: str) -> str:
    return spelt_out(" ".join(text.split()))
