"""The reason that an admin gives for easing a gate. Every later report's record states it."""

from django.utils.translation import gettext as _

from kappadesk.domain.refusal import Refusal
from kappadesk.domain.text import one_line

MOST = 500


def cleaned(reason: str) -> str:
    if len(reason := one_line(reason).strip()) > MOST:
        raise Refusal("reason_too_long", _("A reason has at most {most} characters."), most=MOST)
    return reason
