"""The log of who did what."""

from labeling.models import Event, Project

# Actors that are not members. A user name holds no space, so no person can pass for one of these.
COMMAND_LINE = "command line"


def record(project: Project, actor: str, action: str, detail: str = "") -> None:
    """`action` is a short phrase in the past tense. `detail` never holds a case's label: reviewers read the log."""
    Event.objects.create(project=project, actor=actor, action=action, detail=detail)
