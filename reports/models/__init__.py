from reports.models.frozen import FrozenFile, FrozenReport, FrozenVerdict, Outcome, Recheck, Schedule, Signature
from reports.models.plans import SamplingPlan
from reports.models.probes import Swap
from reports.models.spending import Opening, Spent

__all__ = [
    "FrozenFile",
    "FrozenReport",
    "FrozenVerdict",
    "Opening",
    "Outcome",
    "Recheck",
    "SamplingPlan",
    "Schedule",
    "Signature",
    "Spent",
    "Swap",
]
