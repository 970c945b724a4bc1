"""The tables of judges, their versions and their runs."""

from calibration.models.judges import IMPORTED, Judge, JudgeLabel, Version, VersionState, has_labels
from calibration.models.runs import Purpose, Question, Reply, Run, State

__all__ = [
    "IMPORTED",
    "Judge",
    "JudgeLabel",
    "Purpose",
    "Question",
    "Reply",
    "Run",
    "State",
    "Version",
    "VersionState",
    "has_labels",
]
