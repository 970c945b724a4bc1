"""What `verify` can find wrong with a file, and how it says so."""

import json
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from kappadesk.domain.messages import gettext as _

# Machines differ in the last digits of a sum; no figure is printed to anything near this.
TOLERANCE = 1e-6


class Mismatch(NamedTuple):
    # A path into the file, such as "report.judges.qwen.human.kappa".
    where: str
    code: str
    stated: Any = None
    found: Any = None

    def __str__(self) -> str:
        sentences = {
            "differs": _("{where}: the file says {stated}, but recomputing gives {found}."),
            "lacking": _("{where}: the file lacks it."),
            "unfounded": _("{where}: the labels give no such entry."),
            "malformed": _("The file cannot be read as it was written: {found}."),
            "unexpected": _("{where}: you expected {stated}, but the file has {found}."),
            "changed_after_freezing": _("{where}: this part changed after freezing."),
            "seal_broken": _("{where}: it was not made over this digest, so the digest or the seal was replaced."),
            "changed_after_signing": _("{where}: it was changed after signing."),
            "signatures_changed": _("{where}: one was removed, added or moved after they were sealed."),
            "another_key": _("{where}: it was sealed with another key than the report."),
            "another_digest": _("{where}: it was given to a report with another digest."),
            "example_counted": _("{where}: one of the prompt’s own examples is counted toward its verdict."),
            "term_too_long": _("{where}: it is later than the policy’s term of {found} days allows."),
            "case_absent": _("case {stated}: it is not in your file of cases."),
            "case_changed": _("case {stated}: its content is not what was frozen."),
        }
        return sentences[self.code].format(where=self.where, stated=_brief(self.stated), found=_brief(self.found))


def differences(
    stated: Any, computed: Any, path: str, may_add: Callable[[Any], bool] = lambda entry: False
) -> Iterator[Mismatch]:
    """Each place where two JSON values differ by more than rounding.

    `may_add` picks, by their values, the entries that only `stated` has and that are no difference.
    """
    if isinstance(stated, dict) and isinstance(computed, dict):
        for name in computed | stated:
            if name not in stated:
                yield Mismatch(f"{path}.{name}", "lacking")
            elif name in computed:
                yield from differences(stated[name], computed[name], f"{path}.{name}", may_add)
            elif not may_add(stated[name]):
                yield Mismatch(f"{path}.{name}", "unfounded")
    elif isinstance(stated, list) and isinstance(computed, list) and len(stated) == len(computed):
        for place, pair in enumerate(zip(stated, computed, strict=True)):
            yield from differences(pair[0], pair[1], f"{path}[{place}]", may_add)
    elif not _same(stated, computed):
        yield Mismatch(path, "differs", stated, computed)


def _same(stated: Any, computed: Any) -> bool:
    if _is_number(stated) and _is_number(computed):
        return math.isclose(stated, computed, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    return type(stated) is type(computed) and stated == computed


def _is_number(value: Any) -> bool:
    """numpy's floats are floats too."""
    return isinstance(value, int | float) and not isinstance(value, bool)


def _brief(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 90 else f"{text[:89]}…"
