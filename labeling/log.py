"""The log of who did what."""

from collections.abc import Callable
from contextvars import ContextVar

from django.utils.translation import gettext_noop as _

from labeling.models import Event, Project

# Actors that are not members. A user name holds no space, so no person can pass for one of these.
COMMAND_LINE = _("command line")
DEMO = _("the demo")
SCHEDULE = _("the schedule")
SPOT_CHECKS = _("spot checks")
SIGN_ON = _("single sign-on")
NOT_PEOPLE = (SIGN_ON, COMMAND_LINE, DEMO, SCHEDULE, SPOT_CHECKS)

# Asked before each entry, within its turn, whether to store it. That is how a job knows that it has acted.
witness: ContextVar[Callable[[str, dict[str, object]], bool]] = ContextVar("witness", default=lambda *entry: True)


def record(project: Project, actor: str, action: str, /, **values: object) -> None:
    """`action` is a key of `log_wording.ACTIONS`. `values` are plain JSON, never a label: reviewers read the log."""
    if witness.get()(action, values):
        Event.objects.create(project=project, actor=actor, action=action, values=values)
