from labeling.models.cases import Case, Exposure, HumanLabel, Seen, Status
from labeling.models.events import Event
from labeling.models.people import Link, Member, Purpose, Role, Token
from labeling.models.projects import Project, Rubric

__all__ = [
    "Case",
    "Event",
    "Exposure",
    "HumanLabel",
    "Link",
    "Member",
    "Project",
    "Purpose",
    "Role",
    "Rubric",
    "Seen",
    "Status",
    "Token",
]
