"""The tables of sampling plans, the holdout, probes, alarms and frozen reports."""

from reports.models.alarms import RaisedAlarm
from reports.models.frozen import (
    FrozenFile,
    FrozenReport,
    FrozenVerdict,
    Recheck,
    RecheckResult,
    Schedule,
    SealSecret,
    Signature,
)
from reports.models.holdout import Opening, Spent
from reports.models.in_force import InForce
from reports.models.monitoring import AutoRun, Notice, RequiredChecks
from reports.models.parts import Part
from reports.models.plans import SamplingPlan
from reports.models.probes import Swap
from reports.models.search import BlockState, SearchBlock
from reports.models.suggestions import Suggestion
from reports.models.terms import ImportedTerms
from reports.models.undone import PastAnswer, PastExposure, PastSpending, UndoneReference, UndoneTry

__all__ = [
    "AutoRun",
    "BlockState",
    "FrozenFile",
    "FrozenReport",
    "FrozenVerdict",
    "ImportedTerms",
    "InForce",
    "Notice",
    "Opening",
    "Part",
    "PastAnswer",
    "PastExposure",
    "PastSpending",
    "RaisedAlarm",
    "Recheck",
    "RecheckResult",
    "RequiredChecks",
    "SamplingPlan",
    "Schedule",
    "SealSecret",
    "SearchBlock",
    "Signature",
    "Spent",
    "Suggestion",
    "Swap",
    "UndoneReference",
    "UndoneTry",
]
