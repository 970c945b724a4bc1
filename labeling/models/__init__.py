"""The tables of projects, people, cases and human labels."""

from labeling.models.cases import Batch, Case, Ending, Exposure, HumanLabel, Seen, SetAside, Tally
from labeling.models.events import Event
from labeling.models.forms import SentForm
from labeling.models.imports import Import, ImportLease, Mention, PendingChange
from labeling.models.jobs import Job, JobKind, JobState, Piece
from labeling.models.people import Identity, Link, LinkPurpose, Member, Preference, Role, Token
from labeling.models.projects import Criterion, Project, Rubric

__all__ = [
    "Batch",
    "Case",
    "Criterion",
    "Ending",
    "Event",
    "Exposure",
    "HumanLabel",
    "Identity",
    "Import",
    "ImportLease",
    "Job",
    "JobKind",
    "JobState",
    "Link",
    "LinkPurpose",
    "Member",
    "Mention",
    "PendingChange",
    "Piece",
    "Preference",
    "Project",
    "Role",
    "Rubric",
    "Seen",
    "SentForm",
    "SetAside",
    "Tally",
    "Token",
]
